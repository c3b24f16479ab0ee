package deploy_test

import (
	"reflect"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/event"
)

// effect is what a run did to an object, as the API server shows it.
type effect string

const (
	untouched effect = "untouched"
	created   effect = "created"
	updated   effect = "updated"
	replaced  effect = "replaced"
	deleted   effect = "deleted"
)

// effectBetween compares two reads of an object, of which either is nil if the object was absent.
func effectBetween(before, after *unstructured.Unstructured) effect {
	switch {
	case before == nil && after == nil:
		return untouched
	case before == nil:
		return created
	case after == nil:
		return deleted
	case before.GetUID() != after.GetUID():
		return replaced
	case before.GetResourceVersion() != after.GetResourceVersion():
		return updated
	}
	return untouched
}

// effectOf gives the effect that each action of a plan promises. The empty action is a plan that lists no change.
var effectOf = map[event.Action]effect{
	"": untouched, event.Keep: untouched, event.Create: created, event.Update: updated, event.Recreate: replaced, event.Delete: deleted,
}

// situation is a state of the config and the cluster in which only one object, named "it" in addon app, is of interest.
type situation struct {
	resource string
	arrange  func(env)

	action  event.Action // what the plan says, or "" for no change
	drift   bool
	refusal string       // the failure that the plan foresees, if any
	result  event.Result // what Up counts the object as, unless it is refused
}

// situations lists what can have happened to an object since the last Up. Each addon also has a bystander, so that it is always installed.
func situations() map[string]situation {
	it := ct.InNamespace(ct.ConfigMaps, "it")
	configure := func(e env, keys string, documents ...string) {
		e.WriteConfig(e.Addon("app", keys, append(documents, ct.ConfigMap("bystander", ""))...))
	}
	install := func(e env, keys string, documents ...string) {
		configure(e, keys, documents...)
		e.up(noWait)
	}
	bindingTo := func(role string) string { return ct.Binding("Role", "it", role, "kind: ServiceAccount, name: default") }

	return map[string]situation{
		"unchanged": {resource: ct.ConfigMaps, result: event.Unchanged, arrange: func(e env) {
			install(e, "", ct.ConfigMap("it", "a: old"))
		}},
		"new": {resource: ct.ConfigMaps, action: event.Create, result: event.Created, arrange: func(e env) {
			install(e, "")
			configure(e, "", ct.ConfigMap("it", "a: new"))
		}},
		"changed": {resource: ct.ConfigMaps, action: event.Update, result: event.Configured, arrange: func(e env) {
			install(e, "", ct.ConfigMap("it", "a: old"))
			configure(e, "", ct.ConfigMap("it", "a: new"))
		}},
		"drifted": {resource: ct.ConfigMaps, action: event.Update, drift: true, result: event.Configured, arrange: func(e env) {
			install(e, "", ct.ConfigMap("it", "a: old"))
			e.Patch("kubectl-edit", it, "data: {a: edited}")
		}},
		"deleted by hand": {resource: ct.ConfigMaps, action: event.Create, drift: true, result: event.Created, arrange: func(e env) {
			install(e, "", ct.ConfigMap("it", "a: old"))
			e.Delete(it)
		}},
		"owned by another": {resource: ct.ConfigMaps, refusal: "it belongs to Helm (theirs)", arrange: func(e env) {
			install(e, "")
			e.CreateAs("helm", ct.ConfigMap("it, annotations: {meta.helm.sh/release-name: theirs}", "a: theirs"))
			configure(e, "", ct.ConfigMap("it", "a: new"))
		}},
		"handed over": {resource: ct.ConfigMaps, result: event.Skipped, arrange: func(e env) {
			install(e, "handover: true", ct.ConfigMap("it", "a: old"))
			e.Patch("kustomize-controller", it, "{metadata: {labels: {kustomize.toolkit.fluxcd.io/name: apps}}, data: {a: theirs}}")
			configure(e, "handover: true", ct.ConfigMap("it", "a: new"))
		}},
		"immutable": {resource: ct.RoleBindings, refusal: "roleRef can't be changed on an existing RoleBinding", arrange: func(e env) {
			install(e, "", bindingTo("old"))
			configure(e, "", bindingTo("new"))
		}},
		"immutable, with recreate": {resource: ct.RoleBindings, action: event.Recreate, result: event.Configured, arrange: func(e env) {
			install(e, "", bindingTo("old"))
			configure(e, "recreate: [{name: it}]", bindingTo("new"))
		}},
		"failed Job": {resource: ct.Jobs, action: event.Recreate, result: event.Configured, arrange: func(e env) {
			configure(e, "", ct.Job("it", testcluster.ImageFailing, ""))
			e.startUp().expectFailure("app", "BackoffLimitExceeded")
		}},
		"left the config": {resource: ct.ConfigMaps, action: event.Delete, result: event.Deleted, arrange: func(e env) {
			install(e, "", ct.ConfigMap("it", "a: old"))
			configure(e, "")
		}},
		"kept claim": {resource: ct.Claims, action: event.Keep, result: event.Kept, arrange: func(e env) {
			install(e, "", ct.Claim("it", "storageClassName: none")) // No controller writes to a claim whose class does not exist.
			configure(e, "")
		}},
	}
}

func TestPlanStatusAndUpAgree(t *testing.T) {
	t.Parallel()
	for name, s := range situations() {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			s.arrange(e)

			writes := len(e.Writes(""))
			planned, status := e.plan().plan.Addons[0], e.status().Addons[0]
			s.checkPlan(t, planned)
			checkStatusMatchesPlan(t, status, planned)
			e.ExpectWrites("", writes)

			it := ct.InNamespace(s.resource, "it")
			before := e.Find(it)
			up := e.startUp(noWait).expectResult() // A plan says nothing of readiness, and the failed Job would fail again.
			outcome := up.summary.Addons[0]
			if got := effectBetween(before, e.Find(it)); got != effectOf[s.action] {
				t.Errorf("the plan's action is %q, but the object was %s:\n%s", s.action, got, up.Output())
			}
			if !reflect.DeepEqual(outcome.Failures, planned.Failures) {
				t.Errorf("Up failed on %+v, but the plan on %+v", outcome.Failures, planned.Failures)
			}
			if outcome.Succeeded() != (s.refusal == "") {
				t.Errorf("the addon is %s:\n%s", outcome.State, up.Output())
			}
			if s.refusal == "" {
				want := map[event.Result]int{event.Unchanged: 2} // The Namespace and the bystander.
				want[s.result]++
				for _, result := range event.Results {
					if got := outcome.Counts[result]; got != want[result] {
						t.Errorf("Up counts %d %s, want %d:\n%s", got, result, want[result], up.Output())
					}
				}
			}
		})
	}
}

// checkPlan checks that the plan has the situation's change or refusal, and no other.
func (s situation) checkPlan(t *testing.T, planned *event.AddonPlan) {
	t.Helper()
	if changes := planned.Changes; s.action == "" && len(changes) > 0 {
		t.Errorf("the plan has the changes %+v, want none", changes)
	} else if s.action != "" && (len(changes) != 1 || changes[0].Object.Name != "it" || changes[0].Action != s.action || changes[0].Drift != s.drift) {
		t.Errorf("the plan has the changes %+v, want only %q, with drift %t", changes, s.action, s.drift)
	}
	if failures := planned.Failures; s.refusal == "" && len(failures) > 0 {
		t.Errorf("the plan fails on %+v", failures)
	} else if s.refusal != "" && (len(failures) != 1 || failures[0].Object.Name != "it" || failures[0].Message != s.refusal) {
		t.Errorf("the plan fails on %+v, want only %q", failures, s.refusal)
	}
}

// checkStatusMatchesPlan checks that the status has each change of the plan as either drift or pending, and each failure as a problem.
func checkStatusMatchesPlan(t *testing.T, status *event.AddonStatus, planned *event.AddonPlan) {
	t.Helper()
	var drift []event.Change
	pending := 0
	for _, change := range planned.Changes {
		if change.Drift {
			drift = append(drift, change)
		} else if change.Action != event.Keep {
			pending++
		}
	}
	if !reflect.DeepEqual(status.Drift, drift) {
		t.Errorf("the status has the drift %+v, but the plan %+v", status.Drift, drift)
	}
	if status.Pending != pending {
		t.Errorf("the status has %d pending, but the plan %d", status.Pending, pending)
	}
	for _, f := range planned.Failures {
		if !slices.ContainsFunc(status.Problems, func(problem event.Failure) bool { return reflect.DeepEqual(problem, f) }) {
			t.Errorf("the status has the problems %+v, without the plan's %+v", status.Problems, f)
		}
	}
}
