package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/diff"
	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
)

// checkAnswer warns if the server has accepted a write, but stored other values. That is no failure:
// it is how a mutating webhook does its job, and no write of ours could change it.
func (w writer) checkAnswer(body, written *unstructured.Unstructured) {
	if paths := diff.Unmet(body, written); len(paths) > 0 {
		w.applier.warn(w.desired, "the server did not store the manifest's "+listPaths(paths)+"; a mutating webhook or policy has changed it, or the cluster lacks the feature")
	}
}

// listPaths names the first few of some fields, and counts the rest.
func listPaths(paths []string) string {
	const limit = 20
	if len(paths) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:limit], ", "), len(paths)-limit)
	}
	return strings.Join(paths, ", ")
}

// droppedFields lists the fields of ours that have left the manifest. It leaves out metadata, which the server never refills from the old object.
func (u *update) droppedFields() []fieldpath.Path {
	return slices.DeleteFunc(managed.Paths(managed.Fields(managed.Applied(u.live, u.writer.manager)).Leaves()), func(path fieldpath.Path) bool {
		value, _ := managed.Lookup(u.live.Object, path)
		_, isDeclared := managed.Lookup(u.body.Object, path)
		return isDeclared || isAllocated(u.live, path) || managed.IsZero(value) || slices.Contains(managed.Keys(path), "metadata")
	})
}

// isAllocated reports whether a field is an address or port of a Service. The server keeps it, and it is as good as the one that a new Service would get.
func isAllocated(live *unstructured.Unstructured, path fieldpath.Path) bool {
	keys := managed.Keys(path)
	return live.GroupVersionKind().GroupKind() == manifest.Service && manifest.Text(live.Object, "spec", "clusterIP") != corev1.ClusterIPNone &&
		slices.Contains([]string{"clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"}, keys[len(keys)-1])
}

// checkDropped fails on a field that has left the manifest, and that the server would keep all the same, as it does `clusterIP: None`.
// after is the result of the update's dry run.
func (u *update) checkDropped(ctx context.Context, after *unstructured.Unstructured) error {
	others := payload.HoldingsOf(u.live, u.writer.manager).Others
	staying := slices.DeleteFunc(u.droppedFields(), func(path fieldpath.Path) bool {
		return others.Has(path) || !managed.IsSameAt(u.live.Object, after.Object, path)
	})
	if len(staying) == 0 {
		return nil
	}
	// Most such fields only have their default. A new object shows which.
	twin, err := u.writer.body(ctx, nil)
	if err != nil {
		return err
	}
	twin.SetName(fmt.Sprintf("%.32sx-dry-run", twin.GetName()))
	if twin, err = u.writer.dryRunCreate(ctx, twin); isServerFault(err) {
		return err
	} else if err != nil {
		return nil // There is no telling.
	}
	// A custom kind's webhook may derive a default from the name.
	isBuiltIn := manifest.IsBuiltIn(twin.GroupVersionKind().GroupKind())
	for _, path := range staying {
		if _, isDefaulted := managed.Lookup(twin.Object, path); !managed.IsSameAt(twin.Object, after.Object, path) && (isBuiltIn || !isDefaulted) {
			return immutableError{managed.Format(path), fmt.Errorf("%s has left the manifest, but the server keeps it", managed.Format(path))}
		}
	}
	return nil
}
