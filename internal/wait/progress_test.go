package wait

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

func TestTrackerFollowsObjectsAndHooks(t *testing.T) {
	object, pre, post := &graph.Node{}, &graph.Node{}, &graph.Node{}
	tracker := NewTracker(&graph.Graph{Addons: []*graph.Addon{{Nodes: []*graph.Node{object}, PreHooks: []*graph.Node{pre}, PostHooks: []*graph.Node{post}}}})
	tracker[object].Confirm(Written{UID: "a"})
	tracker[pre].Abandon()
	for n, want := range map[*graph.Node]State{object: Confirmed, pre: Abandoned, post: Pending} {
		done := false
		select {
		case <-tracker[n].Done():
			done = true
		default:
		}
		if got := tracker[n].State(); got != want || done != (want != Pending) {
			t.Errorf("the state is %d and done is %t, want the state %d", got, done, want)
		}
	}
	if got := tracker[object].Written(); got.UID != "a" {
		t.Errorf("got %+v", got)
	}
}

func TestWriteIsShownOnlyByTheSameObjectAtNoEarlierGeneration(t *testing.T) {
	live := func(uid types.UID, generation int64) *unstructured.Unstructured {
		u := &unstructured.Unstructured{}
		u.SetUID(uid)
		u.SetGeneration(generation)
		return u
	}
	for u, want := range map[*unstructured.Unstructured]bool{nil: false, live("a", 1): false, live("a", 2): true, live("a", 3): true, live("b", 2): false} {
		if got := (Written{UID: "a", Generation: 2}).isShownBy(u); got != want {
			t.Errorf("%v gives %t", u, got)
		}
	}
}

func TestSchemaJustChangedOnlyAfterARecentUpdateOfTheCRD(t *testing.T) {
	for name, c := range map[string]struct {
		kind    schema.GroupKind
		written Written
		want    bool
	}{
		"updated now":      {manifest.CRD, Written{Updated: true, At: time.Now()}, true},
		"updated long ago": {manifest.CRD, Written{Updated: true, At: time.Now().Add(-schemaLag)}, false},
		"created now":      {manifest.CRD, Written{At: time.Now()}, false},
		"an APIService":    {manifest.APIService, Written{Updated: true, At: time.Now()}, false},
	} {
		definition := &graph.Node{ID: manifest.NewID(c.kind, "", "a")}
		tracker := NewTracker(&graph.Graph{Addons: []*graph.Addon{{Nodes: []*graph.Node{definition}}}})
		tracker[definition].Confirm(c.written)
		if got := tracker.SchemaJustChanged(&graph.Node{Edges: []graph.Edge{{To: definition, Until: graph.Established}}}); got != c.want {
			t.Errorf("%s gives %t", name, got)
		}
	}
}
