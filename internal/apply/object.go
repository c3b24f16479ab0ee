package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/snapshot"
)

// Object is one object of the config on its way to the cluster. One goroutine uses it at a time.
type Object struct {
	Node     *graph.Node
	Desired  *plan.Desired
	Recorded record.Entry // what the last run left
	Policy   plan.Policy
	Snapshot snapshot.Entry
	// Readers are the workloads, of any addon, that use this ConfigMap or Secret and are due to roll.
	Readers []Reader

	// original is the object as this run first read it, once wasRead is set.
	// A later read may show this run's own write, whose reply was lost.
	original *unstructured.Unstructured
	wasRead  bool
	// note is the remark that goes with the object's result. It outlasts the attempt that found it.
	note string
}

// Reader is a workload under `restart_on_change`, with what its entry must hold before an object that it uses is written.
type Reader struct {
	Addon   string
	ID      manifest.ID
	Restart record.Restart
}

// Decide says what is to happen to the object, given an observation of it.
func (o *Object) Decide(live plan.Live) plan.Decision {
	return plan.Decide(o.Desired, o.Recorded, live, o.Policy)
}

// Locate turns a permanent error about the object into a failure with its file and line. See the function Locate.
func (o *Object) Locate(err error) error { return Locate(o.Node, err) }

// IsCNI reports whether the object is to be recorded as the CNI. That stays so once it has been:
// naming another provider doesn't stop the pods from using this one.
func (o *Object) IsCNI() bool { return o.Node.RunsNetwork || o.Recorded.CNI }

// RecheckSnapshot is for just before a write. It invalidates an absence that the snapshot saw, unless that
// can still be trusted: someone may have made the object since.
func (o *Object) RecheckSnapshot(ctx context.Context, resource *kube.Resource) {
	switch {
	case o.isCreatedUnread(): // The write itself checks that the object is still absent.
	case o.Desired.CreateOnly, o.Desired.Is(manifest.Node):
		o.Snapshot.Invalidate() // Even a moment ago is too long to risk overwriting it, and a Node has been awaited since.
	default:
		o.Snapshot.RecheckAbsence(ctx, resource, o.Node.ID)
	}
}

func (o *Object) isCreatedUnread() bool { return o.Snapshot.Absent() && canCreateUnread(o.Desired) }

// ObserveSnapshot gives what the snapshot, which must be Known, showed of the object.
func (a *Applier) ObserveSnapshot(ctx context.Context, o *Object) (plan.Live, error) {
	if o.Snapshot.Absent() {
		return plan.Live{}, nil
	}
	return a.observed(ctx, nil, o, o.Snapshot.Metadata, nil)
}

// ObserveWhole reads the whole object, for a decision that its metadata did not suffice for.
// Unlike Observe it does not remember what it saw, so a write needs an Observe of its own.
func (a *Applier) ObserveWhole(ctx context.Context, o *Object) (plan.Live, error) {
	resource, err := a.Client.Resource(ctx, o.Node.GroupVersionKind())
	if err != nil {
		return plan.Live{}, err
	}
	live, err := resource.Get(ctx, o.Node.ID.Namespace, o.Node.ID.Name)
	if live == nil {
		return plan.Live{}, err
	}
	return a.observed(ctx, resource, o, live, live)
}

// Observe reads the whole object ahead of its write, unless the snapshot knows that it is absent.
func (a *Applier) Observe(ctx context.Context, resource *kube.Resource, o *Object) (plan.Live, error) {
	var live *unstructured.Unstructured
	if !o.Snapshot.Absent() {
		var err error
		if live, err = resource.Get(ctx, o.Node.ID.Namespace, o.Node.ID.Name); apierrors.IsForbidden(err) && o.Desired.Implied {
			return plan.Live{Forbidden: true}, nil
		} else if err != nil {
			return plan.Live{}, err
		}
	}
	madeByOtherSince := o.original == nil && live != nil && !a.Owner.HasApplied(live)
	if !o.wasRead || madeByOtherSince {
		o.original, o.wasRead = live, true
	}
	if live == nil {
		return plan.Live{}, nil
	}
	return a.observed(ctx, resource, o, live, o.original)
}

// observed adds to an existing object what Decide can't tell from it. original is the whole object as the run
// first found it, or nil: a Job counts as failed only if it was so then, or one that this run started would run twice.
// resource is needed only with a whole object.
func (a *Applier) observed(ctx context.Context, resource *kube.Resource, o *Object, object metav1.Object, original *unstructured.Unstructured) (live plan.Live, err error) {
	live.Object = object
	live.Failed = o.Desired.Is(manifest.Job) && original != nil && original.GetUID() == object.GetUID() && health.Judge(original).State == health.Failed
	if o.Desired.CreateOnly || !plan.IsAsRecorded(o.Desired, o.Recorded, object) {
		return live, nil
	}
	live.Evidence = a.payloadOf(ctx, o.Desired).Evidence(object)
	live.Fields, err = a.payloadOf(ctx, o.Desired).Fields(object)
	// Only the decision knows whether the values matter, and comparing them may take a request.
	if whole := live.Whole(); err == nil && whole != nil && o.Decide(live).Reason == plan.Touched {
		live.Values, err = a.writerFor(resource, o.Desired, whole).compare(ctx, whole, live.Fields == o.Recorded.Fields, o.Recorded.Stored)
	}
	return live, err
}
