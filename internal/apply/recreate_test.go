package apply

import (
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

func TestImmutableFieldIsReadFromARejection(t *testing.T) {
	rejection := func(detail string) error {
		return apierrors.NewInvalid(manifest.Service, "a", field.ErrorList{field.Required(field.NewPath("other"), ""), field.Forbidden(field.NewPath("spec", "a"), detail)})
	}
	for _, c := range []struct {
		err  error
		want string
	}{
		{rejection("field is immutable"), "spec.a"},
		{rejection("may not change once set"), "spec.a"},
		{rejection("cannot change roleRef"), "spec.a"},
		{rejection("updates to statefulset spec for fields other than 'replicas' are forbidden"), "spec.a"},
		{rejection("pod updates may not change fields other than image"), "spec.a"},
		{rejection("field can not be less than previous value"), "spec.a"},
		{rejection("must be a port"), ""},
		{rejection(`admission webhook "a" denied the request: field is immutable`), ""},
		{errors.New("field is immutable"), ""},
		{nil, ""},
	} {
		if got := ImmutableField(c.err); got != c.want {
			t.Errorf("%v gives %q, want %q", c.err, got, c.want)
		}
	}
}

func TestObjectIsNotDeletedForAReplacementThatWouldBeRejected(t *testing.T) {
	e := newEnv(t)
	e.install(frozenSettings("a: old"))
	recreatable := func() *Object {
		o := e.object(frozenSettings(`"not a key": new`))
		o.Desired.Recreate = true
		return o
	}
	_, planned := e.dryRun(recreatable())
	_, executed := e.execute(recreatable())
	for _, err := range []error{planned, executed} {
		if err == nil || kube.Field(err) != "data[not a key]" {
			t.Errorf("got %v", err)
		}
	}
	e.ExpectField(settings, string(e.recorded.UID), "metadata", "uid")
}

func TestOnlyAJobThatFailedBeforeTheRunIsRerun(t *testing.T) {
	e := newEnv(t)
	ref, document := ct.InNamespace(ct.Jobs, "a"), ct.Job("a", testcluster.ImageFailing, "")
	thisRun := e.object(document)
	first, err := e.execute(thisRun)
	ct.Must(t, err)
	e.recorded = first.Entry
	e.Eventually("the Job's failure", func() bool { return health.Judge(e.Get(ref)).State == health.Failed })
	if live, err := e.applier.Observe(t.Context(), e.resource(thisRun), thisRun); err != nil || live.Failed {
		t.Fatalf("the run that made the Job observes %+v, %v", live, err)
	}

	if change, err := e.dryRun(e.object(document)); err != nil || change.Action != event.Recreate {
		t.Fatalf("the dry run gives %+v, %v", change, err)
	}
	if second := e.install(document); second.Entry.UID == first.Entry.UID || second.Note != "it had failed, so it runs again" {
		t.Fatalf("got %+v", second)
	}
}
