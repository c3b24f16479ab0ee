package engine

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// task is one node's progress. Until done closes it belongs to its own addon; after that anyone may read it.
type task struct {
	*graph.Node
	addon    *addonRun
	desired  *apply.Desired
	recorded record.Entry // what the last run left

	// chain and place order the tasks that wait for a slot.
	chain, place int
	isAwaited    bool // by another task

	// surveyed says that live, or its absence, was read before the run and can still be trusted.
	surveyed  bool
	live      *metav1.PartialObjectMetadata
	absentees *absentees
	// before is the object as this run first found it. A later read may show our own write, whose reply was lost.
	before    *unstructured.Unstructured
	hasBefore bool
	note      string

	done       chan struct{} // closed once it is confirmed, or never will be
	result     event.Result  // empty unless confirmed
	entry      record.Entry
	uid        types.UID // empty for a Job that has come and gone
	generation int64
	reply      *unstructured.Unstructured // to our write, where its status matters
	writtenAt  time.Time
}

func (t *task) is(kind schema.GroupKind) bool { return t.ID.GroupKind() == kind }

// isRecordedAsCNI stays true once it was: naming another provider doesn't stop the pods from using this one.
func (t *task) isRecordedAsCNI() bool { return t.RunsNetwork || t.recorded.CNI }

func (t *task) deletesItself() bool {
	return t.is(manifest.Job) && manifest.Map(t.desired.Object, "spec")["ttlSecondsAfterFinished"] != nil
}

func (t *task) isDone() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}
