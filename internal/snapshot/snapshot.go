// Package snapshot reads the metadata of all of a run's objects before anything is written, in as few requests as it can.
// An unchanged rerun needs no other read.
package snapshot

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

const (
	// listFrom is the number of objects of one kind and namespace from which a list is cheaper than reading each.
	listFrom = 4
	// maxParallelReads is higher than the bound on writes, as metadata costs the server little.
	maxParallelReads = 64
)

// Entry is what the snapshot saw of one object. The zero value knows nothing, and the object must be read before its write.
type Entry struct {
	// Known says that Metadata, or the object's absence, was read and has not been invalidated since.
	Known bool
	// Metadata is nil if the object is absent or not Known. One that is being deleted counts as not Known.
	Metadata *metav1.PartialObjectMetadata
	// ParentGone says that the object's Namespace or CRD is absent or being deleted, and so the recorded object with it.
	ParentGone bool

	takenAt  time.Time
	absences *absenceCache // nil unless many objects like this one are absent
}

// Absent reports whether the object is known not to exist.
func (e *Entry) Absent() bool { return e.Known && e.Metadata == nil }

// Invalidate forgets what was seen, so that the object is read before its next write.
func (e *Entry) Invalidate() { e.Known, e.Metadata = false, nil }

// Snapshot has an Entry for each node that it was taken of.
type Snapshot map[*graph.Node]*Entry

// Take reads the nodes' metadata. wasWritten says whether an earlier run wrote a node's object, which then most likely exists.
// A read that fails is no error: its entry is only not Known.
func Take(ctx context.Context, client *kube.Client, nodes []*graph.Node, wasWritten func(*graph.Node) bool) Snapshot {
	snapshot, outsideNamespaces := Snapshot{}, map[string]*Entry{}
	for _, n := range nodes {
		snapshot[n] = &Entry{}
	}
	// What lies in an absent Namespace or CRD needs no request, so the objects that may be new wait for a second round.
	var first, second []query
	for _, n := range nodes {
		if name := n.OutsideNamespace; name != "" && outsideNamespaces[name] == nil && !manifest.IsSystemNamespace(name) {
			outsideNamespaces[name] = &Entry{}
			first = append(first, query{manifest.NewID(manifest.Namespace, "", name), outsideNamespaces[name]})
		}
		if wasWritten(n) || len(snapshot.parentsOf(n, outsideNamespaces)) == 0 {
			first = append(first, query{n.ID, snapshot[n]})
		}
	}
	read(ctx, client, first)

	for _, n := range nodes {
		parents := snapshot.parentsOf(n, outsideNamespaces)
		if i := slices.IndexFunc(parents, isGoneOrTerminating); i >= 0 {
			// An absent outside namespace is no proof that the object is absent: its kind's scope may be a guess.
			isProof := parents[i].Absent() && parents[i] != outsideNamespaces[n.OutsideNamespace]
			*snapshot[n] = Entry{Known: isProof, ParentGone: true}
		} else if !wasWritten(n) && len(parents) > 0 {
			second = append(second, query{n.ID, snapshot[n]})
		}
	}
	read(ctx, client, second)

	now := time.Now()
	for _, entry := range snapshot {
		if entry.takenAt = now; entry.Metadata != nil && entry.Metadata.DeletionTimestamp != nil {
			entry.Invalidate()
		}
	}
	snapshot.shareAbsenceCaches()
	return snapshot
}

// parentsOf gives the entries of the Namespace and the CRD that a node's object lies in, as far as the snapshot has them.
func (s Snapshot) parentsOf(n *graph.Node, outsideNamespaces map[string]*Entry) (parents []*Entry) {
	if namespace := outsideNamespaces[n.OutsideNamespace]; namespace != nil {
		parents = append(parents, namespace)
	}
	for _, edge := range n.Edges {
		kind := edge.To.ID.GroupKind()
		if entry := s[edge.To]; entry != nil && (kind == manifest.Namespace || (kind == manifest.CRD && edge.Until == graph.Established)) {
			parents = append(parents, entry)
		}
	}
	return parents
}

func isGoneOrTerminating(e *Entry) bool {
	return e.Known && (e.Metadata == nil || e.Metadata.DeletionTimestamp != nil)
}
