package plan

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

func beforeCreation(d *Desired) { d.Hook.DeleteBeforeCreation = true }
func onSuccess(d *Desired)      { d.Hook.DeleteOnSuccess = true }
func onFailure(d *Desired)      { d.Hook.DeleteOnFailure = true }
func onUpgradeToo(d *Desired)   { d.Hook.Phases = append(d.Hook.Phases, manifest.PreUpgrade) }

// hook is a pre-install hook of the round "now".
func hook(kind schema.GroupKind, options ...option) *Desired {
	asHook := func(d *Desired) { d.Hook = &manifest.Hook{Phases: []manifest.Phase{manifest.PreInstall}} }
	return desired(kind, append([]option{asHook, content(annotated(RoundAnnotation, "now"))}, options...)...)
}

func TestDecideRound(t *testing.T) {
	var (
		same, changed = record.Chart{Installed: true, Inputs: "inputs"}, record.Chart{Installed: true, Inputs: "old"}
		handover      = Policy{Handover: true}

		run   = Decision{Operation: Run, Reason: InputsChanged}
		leave = Decision{Operation: Leave, Reason: InputsUnchanged}
		skip  = Decision{Operation: Skip, Reason: HandedOver}
	)
	for _, c := range []struct {
		name     string
		recorded record.Chart
		live     ChartObjects
		policy   Policy
		want     Decision
	}{
		{"a first install runs", record.Chart{}, ChartObjects{}, Policy{}, run},
		{"changed inputs run", changed, ChartObjects{AnyExists: true}, Policy{}, run},
		{"an unfinished round runs again", record.Chart{Installed: true, Rounds: 2}, ChartObjects{AnyExists: true}, Policy{}, run},
		{"the same inputs do not run", same, ChartObjects{AnyExists: true}, Policy{}, leave},
		{"a missing object runs", same, ChartObjects{AnyMissing: true}, Policy{}, Decision{Operation: Run, Reason: ObjectMissing}},
		{"changed inputs come before a missing object", changed, ChartObjects{AnyMissing: true}, Policy{}, run},
		{"handover runs until someone takes over", changed, ChartObjects{AnyExists: true}, handover, run},
		{"a taken object comes before changed inputs", changed, ChartObjects{AnyTakenOver: true}, handover, skip},
		{"a Helm release comes before a missing object", same, ChartObjects{AnyMissing: true}, Policy{Handover: true, InHelm: true}, skip},
		{"another owner stops nothing without handover", changed, ChartObjects{AnyTakenOver: true}, Policy{InHelm: true}, run},
	} {
		t.Run(c.name, func(t *testing.T) { expectDecision(t, DecideRound("inputs", c.recorded, c.live, c.policy), c.want) })
	}
}

func TestIsCreateOnlyHook(t *testing.T) {
	for _, c := range []struct {
		name            string
		hook            *Desired
		anyExists, want bool
	}{
		{"an install-only Secret is kept once the chart has objects", hook(manifest.Secret, beforeCreation), true, true},
		{"nothing is kept before the chart has objects", hook(manifest.Secret), false, false},
		{"a Job runs again", hook(manifest.Job), true, false},
		{"a Pod runs again", hook(manifest.Pod), true, false},
		{"a hook that upgrades replace is not kept", hook(manifest.Secret, onUpgradeToo), true, false},
		{"a hook that success deletes is not kept", hook(manifest.Secret, onSuccess), true, false},
		{"a hook that only failure deletes is kept", hook(manifest.Secret, onFailure), true, true},
		{"a claim is kept whatever its policy", hook(manifest.Claim, onSuccess), true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := IsCreateOnlyHook(c.hook, ChartObjects{AnyExists: c.anyExists}); got != c.want {
				t.Errorf("got %t, want %t", got, c.want)
			}
		})
	}
}

func TestDecideHook(t *testing.T) {
	var (
		job, configMap, namespace = manifest.Job, manifest.ConfigMap, manifest.Namespace
		thisRound, lastRound      = annotated(RoundAnnotation, "now"), annotated(RoundAnnotation, "before")
		isHook                    = annotated(manifest.HookAnnotation, "pre-install")

		awaitDeletion = Decision{Operation: AwaitDeletion, Reason: Terminating}
		leaveExisting = Decision{Operation: Leave, Reason: CreateOnly}
		join          = Decision{Operation: Leave, Reason: SameRound}
		replace       = Decision{Operation: Recreate, Reason: EarlierRound}
		update        = Decision{Operation: Update, Reason: EarlierRound}
		refuse        = Decision{
			Operation: Refuse, Reason: NotOurs,
			Message: "it is a hook of the chart, but an object that is not ours has its name", Advice: "delete that object, or drop the hook with `exclude`",
		}
	)
	for _, c := range []struct {
		name string
		hook *Desired
		live Live
		want Decision
	}{
		{"an absent hook is created", hook(job), Live{}, Decision{Operation: Create, Reason: Absent}},
		{"termination comes before the same round", hook(job), whole(ours, thisRound, terminating), awaitDeletion},
		{"termination comes before create_only", hook(configMap, createOnly), whole(ours, terminating), awaitDeletion},
		{"termination comes before a refusal", hook(job), whole(terminating), awaitDeletion},

		{"create_only comes before a delete policy", hook(configMap, createOnly, beforeCreation), whole(ours, lastRound), leaveExisting},
		{"create_only comes before a refusal", hook(configMap, createOnly), whole(helms), leaveExisting},
		{"create_only comes before a failure", hook(job, createOnly), failed(whole(ours, thisRound)), leaveExisting},

		{"someone's Namespace is used as it is", hook(namespace, beforeCreation), whole(helms), Decision{Operation: Leave, Reason: NotOurs}},
		{"someone's object is refused", hook(configMap), whole(), refuse},
		{"another config's hook is refused, even of the same round", hook(job), whole(otherConfig, isHook, thisRound), refuse},
		{"our hook is refused once another installer has it", hook(job), whole(ours, isHook, helms), refuse},
		{"a hook that Helm left is replaced", hook(job), whole(isHook, writtenBy("helm")), replace},

		{"a Job of this round is joined", hook(job, beforeCreation), whole(ours, thisRound), join},
		{"any other object of this round is left", hook(configMap, beforeCreation), whole(ours, thisRound), join},
		{"a failure comes before the same round", hook(job), failed(whole(ours, thisRound)), replace},

		{"an earlier Job is replaced with no policy", hook(job), whole(ours, lastRound), replace},
		{"an earlier Pod is replaced with no policy", hook(manifest.Pod), whole(ours, lastRound), replace},
		{"before-hook-creation replaces any other object", hook(configMap, beforeCreation), whole(ours, lastRound), replace},
		{"without that policy the object is updated", hook(configMap, onSuccess), whole(ours, lastRound), update},
		{"data comes before the policy, in a claim", hook(manifest.Claim, beforeCreation), whole(ours, lastRound), update},
		{"data comes before the policy, in our Namespace", hook(namespace, beforeCreation), whole(ours, lastRound), update},
	} {
		t.Run(c.name, func(t *testing.T) { expectDecision(t, DecideHook(c.hook, c.live, demo), c.want) })
	}
}

func TestDecideHookCleanup(t *testing.T) {
	var (
		remove        = Decision{Operation: Delete, Reason: DeletePolicy}
		noPolicy      = Decision{Operation: Keep, Reason: NoDeletePolicy}
		notDisposable = Decision{Operation: Keep, Reason: NotDisposable}
	)
	for _, c := range []struct {
		name                       string
		hook                       *Desired
		afterSuccess, afterFailure Decision
	}{
		{"before-hook-creation", hook(manifest.Job, beforeCreation), noPolicy, noPolicy},
		{"hook-succeeded", hook(manifest.Job, onSuccess), remove, noPolicy},
		{"hook-failed", hook(manifest.Job, onFailure), noPolicy, remove},
		{"both policies", hook(manifest.ConfigMap, onSuccess, onFailure), remove, remove},
		{"create_only comes before the policies", hook(manifest.Secret, onSuccess, onFailure, createOnly), notDisposable, notDisposable},
		{"data comes before the policies", hook(manifest.Claim, onSuccess, onFailure), notDisposable, notDisposable},
	} {
		t.Run(c.name, func(t *testing.T) {
			expectDecision(t, DecideHookCleanup(c.hook, false), c.afterSuccess)
			expectDecision(t, DecideHookCleanup(c.hook, true), c.afterFailure)
		})
	}
}

func TestDecideDeleteHooks(t *testing.T) {
	var (
		due      = record.Chart{DeleteHooks: []manifest.Phase{manifest.PostDelete}}
		plain    = &record.Record{}
		hooked   = &record.Record{Header: record.Header{Chart: due}}
		handover = &record.Record{Header: record.Header{Chart: due, Handover: true}}
		entries  = []record.Entry{configMap("x")}

		none = Decision{Operation: Leave, Reason: NoHooksDue}
		skip = Decision{Operation: Skip, Reason: HandedOver}
	)
	for _, c := range []struct {
		name    string
		removal Removal
		want    Decision
	}{
		{"the removal of a whole addon runs them", Removal{Record: hooked, Entries: entries, Whole: true}, Decision{Operation: Run, Reason: ChartRemoved}},
		{"the removal of some objects does not", Removal{Record: hooked, Entries: entries}, none},
		{"a renamed addon, whose objects have all moved, does not", Removal{Record: hooked, Whole: true}, none},
		{"a record with no phase left does not", Removal{Record: plain, Entries: entries, Whole: true}, none},
		{"handover skips them", Removal{Record: handover, Entries: entries, Whole: true}, skip},
		{"handover skips them under down too", Removal{Record: handover, Entries: entries, Whole: true, Requested: true}, skip},
		{"having none due comes before handover", Removal{Record: handover, Entries: entries}, none},
	} {
		t.Run(c.name, func(t *testing.T) { expectDecision(t, DecideDeleteHooks(&c.removal), c.want) })
	}
}
