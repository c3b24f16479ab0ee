package plan

import (
	"slices"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// RoundAnnotation tells a hook of this very install or upgrade from an earlier one's,
// so that a rerun after a kill joins a running Job instead of starting a second.
const RoundAnnotation = "bootstrap/hook-round"

// The reasons of the decisions on hooks, besides those that they share with Decide.
const (
	InputsChanged   Reason = "the chart or what configures it has changed, or the last round did not finish"
	ObjectMissing   Reason = "an object of the chart has been deleted"
	InputsUnchanged Reason = "the chart and what configures it are as last installed"
	NotOurs         Reason = "this config did not create it"
	SameRound       Reason = "this round has made it already"
	EarlierRound    Reason = "it is left from an earlier round, or has failed"
	DeletePolicy    Reason = "its helm.sh/hook-delete-policy asks for it"
	NoDeletePolicy  Reason = "no helm.sh/hook-delete-policy applies"
	NotDisposable   Reason = "it holds data, is marked to be kept, or is only ever created"
	ChartRemoved    Reason = "the whole addon is removed, and its chart has delete hooks"
	NoHooksDue      Reason = "no delete hook is due"
)

// ChartObjects is what the cluster showed of the ordinary objects of a chart's templates.
type ChartObjects struct {
	AnyExists    bool
	AnyTakenOver bool // one belongs to another installer
	AnyMissing   bool // one that the record lists would be created
}

// DecideRound says whether a chart has a round, which is an install or an upgrade, and so whether its hooks run.
// inputs is the hash of the chart and all that configures it. What the chart renders to is no guide, as that may hold random values.
func DecideRound(inputs string, recorded record.Chart, live ChartObjects, policy Policy) Decision {
	switch {
	case policy.Handover && (policy.InHelm || live.AnyTakenOver):
		return Decision{Operation: Skip, Reason: HandedOver}
	case recorded.Inputs != inputs:
		return Decision{Operation: Run, Reason: InputsChanged}
	case live.AnyMissing:
		return Decision{Operation: Run, Reason: ObjectMissing}
	}
	return Decision{Operation: Leave, Reason: InputsUnchanged}
}

// IsCreateOnlyHook reports whether a pre hook is to be treated as `create_only`. An install that is tried
// again may have data already, under a password that an install-only hook generated the first time.
func IsCreateOnlyHook(hook *Desired, live ChartObjects) bool {
	return live.AnyExists && !RunsToEnd(hook) && DecideHookCleanup(hook, false).Operation != Delete &&
		!slices.Contains(hook.Hook.Phases, manifest.PreUpgrade) && !slices.Contains(hook.Hook.Phases, manifest.PreRollback)
}

// HookSettings gives the settings that a hook runs by. A generated Secret that stays after its phase is updated in place,
// unless it is immutable: a kill between its deletion and its creation would lose the values that its chart looks up.
func HookSettings(o *manifest.Object) *manifest.Hook {
	settings := o.Hook()
	if o.Generated && o.Object["immutable"] != true {
		settings.DeleteBeforeCreation = false
	}
	return settings
}

// DecideHook says what happens to a hook's object when its turn comes.
func DecideHook(hook *Desired, live Live, owner Owner) Decision {
	object := live.Object
	switch {
	case object == nil:
		return Decision{Operation: Create, Reason: Absent}
	case live.isTerminating():
		return Decision{Operation: AwaitDeletion, Reason: Terminating}
	case hook.CreateOnly:
		return Decision{Operation: Leave, Reason: CreateOnly}
	case hook.Is(manifest.Namespace) && !owner.Marked(object):
		return Decision{Operation: Leave, Reason: NotOurs}
	case owner.OtherOwner(object) != "" || (!owner.Marked(object) && object.GetAnnotations()[manifest.HookAnnotation] == ""):
		return Decision{
			Operation: Refuse, Reason: NotOurs,
			Message: "it is a hook of the chart, but an object that is not ours has its name", Advice: "delete that object, or drop the hook with `exclude`",
		}
	case object.GetAnnotations()[RoundAnnotation] == hook.GetAnnotations()[RoundAnnotation] && !live.Failed:
		return Decision{Operation: Leave, Reason: SameRound}
	case RunsToEnd(hook) || (hook.Hook.DeleteBeforeCreation && isDisposable(hook) && !IsIrreplaceable(hook.GroupVersionKind().GroupKind(), object)):
		return Decision{Operation: Recreate, Reason: EarlierRound}
	}
	return Decision{Operation: Update, Reason: EarlierRound}
}

// DecideHookCleanup says whether a hook's object is deleted once its phase has ended. failed is true for the hook that ended it by failing.
func DecideHookCleanup(hook *Desired, failed bool) Decision {
	switch {
	case !isDisposable(hook):
		return Decision{Operation: Keep, Reason: NotDisposable}
	case failed && hook.Hook.DeleteOnFailure, !failed && hook.Hook.DeleteOnSuccess:
		return Decision{Operation: Delete, Reason: DeletePolicy}
	}
	return Decision{Operation: Keep, Reason: NoDeletePolicy}
}

// DecideDeleteHooks says whether a removal runs the delete hooks of its addon's chart.
func DecideDeleteHooks(removal *Removal) Decision {
	switch {
	case !removal.Whole || len(removal.Entries) == 0 || removal.isOnlyRenamed() || len(removal.Record.Chart.DeleteHooks) == 0:
		return Decision{Operation: Leave, Reason: NoHooksDue}
	case removal.Record.Handover, removal.InHelm:
		return Decision{Operation: Skip, Reason: HandedOver}
	}
	return Decision{Operation: Run, Reason: ChartRemoved}
}

// RunsToEnd reports whether a hook is a Job or a Pod, whose end its phase waits for.
func RunsToEnd(hook *Desired) bool { return hook.Is(manifest.Job) || hook.Is(manifest.Pod) }

func isDisposable(hook *Desired) bool {
	return !hook.CreateOnly && !hook.Is(manifest.Node) && !HoldsData(hook.GroupVersionKind().GroupKind()) && !IsMarkedToKeep(hook)
}
