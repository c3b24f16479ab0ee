package apply

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/runtest"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

func TestMain(m *testing.M) { ct.Main(m) }

func parse(t *testing.T, document string) *manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("app.yml", []byte(document))
	ct.Must(t, err)
	return objects[0]
}

func configMap(metadata, rest string) string { return ct.Object("v1", "ConfigMap", metadata, rest) }
func secret(metadata, rest string) string    { return ct.Object("v1", "Secret", metadata, rest) }

// describeFields prints changes as "PATH: FROM -> TO", separated by semicolons.
func describeFields(changes []event.FieldChange) string {
	var lines []string
	for _, c := range changes {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%s: %s -> %s", c.Path, c.From, c.To)), " "))
	}
	return strings.Join(lines, "; ")
}

// env is a cluster with an Applier for the config named "demo".
type env struct {
	*runtest.Env
	applier *Applier
	// recorded is the entry of the last object that install wrote.
	recorded record.Entry
}

func newEnv(t *testing.T) *env {
	e := runtest.New(t)
	return &env{Env: e, applier: &Applier{Client: e.Runner.Client, Owner: plan.Owner{Name: "demo"}}}
}

// object prepares a manifest as a new run would, after the last install.
func (e *env) object(document string) *Object {
	e.T.Helper()
	n := e.Graph(e.Stack("app", document)).Nodes()[0]
	d := payload.Prepare(n.Object)
	if d.AddonHash, d.RecordedBundles = d.Hash, e.recorded.Bundles; !e.recorded.Shared {
		d.OwnUID = e.recorded.UID
	}
	return &Object{Node: n, Desired: d, Recorded: e.recorded, Policy: plan.Policy{Owner: e.applier.Owner, Addon: "app"}}
}

func (e *env) resource(o *Object) *kube.Resource {
	e.T.Helper()
	resource, err := e.applier.Client.Finder(o.Node.GroupVersionKind())(e.T.Context())
	ct.Must(e.T, err)
	return resource
}

// dryRun gives the change that a run with no other write would make.
func (e *env) dryRun(o *Object) (_ event.Change, err error) {
	var preview Preview
	e.Eventually("a dry run that no controller disturbs", func() bool {
		preview, err = e.applier.DryRun(e.T.Context(), o, plan.Writes{})
		return !errors.Is(err, errChanged)
	})
	return preview.Change, err
}

// attempt observes, decides and executes once. immutableField comes from the rejection of an earlier attempt.
func (e *env) attempt(o *Object, immutableField string) (Confirmation, error) {
	e.T.Helper()
	resource := e.resource(o)
	live, err := e.applier.Observe(e.T.Context(), resource, o)
	if errors.Is(err, errChanged) {
		return Confirmation{}, err
	}
	ct.Must(e.T, err)
	live.ImmutableField = immutableField
	return e.applier.Execute(e.T.Context(), resource, o, live, o.Decide(live))
}

// execute makes further attempts for as long as Execute asks for a new decision.
func (e *env) execute(o *Object) (confirmation Confirmation, err error) {
	e.T.Helper()
	e.Eventually("the last attempt", func() bool {
		confirmation, err = e.attempt(o, "")
		if field := ImmutableField(err); field != "" {
			confirmation, err = e.attempt(o, field)
		}
		return err == nil || kube.IsPermanent(err)
	})
	return confirmation, err
}

func (e *env) install(document string) Confirmation {
	e.T.Helper()
	confirmation, err := e.execute(e.object(document))
	ct.Must(e.T, err)
	e.recorded = confirmation.Entry
	return confirmation
}

func (e *env) expectResult(got Confirmation, result event.Result, note string) {
	e.T.Helper()
	if got.Result != result || got.Note != note {
		e.T.Fatalf("the result is %s with the note %q, want %s with %q", got.Result, got.Note, result, note)
	}
}
