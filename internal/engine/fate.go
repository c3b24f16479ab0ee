package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// fate is what becomes of an object that has left its addon.
type fate struct {
	// result is Deleted, Kept, or Skipped, after which the entry is forgotten. It is empty for an object that is gone.
	result   event.Result
	reason   string
	resource *kube.Resource
	uid      types.UID
}

// decide looks at the live object. It writes nothing.
func (m *remover) decide(ctx context.Context, rm *removal, entry record.Entry) (fate, error) {
	resource, err := m.mappingOf(entry.GroupKind().WithVersion(""))(ctx)
	if isNotServed(err) {
		return fate{}, m.confirmKindIsGone(ctx, entry.GroupKind(), err)
	}
	if err != nil {
		return fate{}, err
	}
	live, err := resource.GetMetadata(ctx, entry.Namespace, entry.Name)
	if isOffLimits(err) && entry.GroupKind() == manifest.Namespace && entry.UID == "" {
		return fate{}, nil // A user who is confined to it can't have created it.
	}
	if err != nil || live == nil {
		return fate{}, err
	}
	if reason := m.whyNotOurs(entry, live); reason != "" {
		return fate{result: event.Skipped, reason: reason}, nil
	}
	f := fate{result: event.Kept, resource: resource, uid: live.UID}
	switch {
	case live.DeletionTimestamp != nil:
		f.result = event.Deleted
	case rm.record.Handover && !rm.asked:
		f.reason = "an addon with `handover` is never pruned"
	case !m.purge && apply.HoldsData(entry.GroupKind()):
		f.reason = "it may hold data; `bootstrap down --purge " + rm.record.Addon + "` deletes it"
	case !m.purge && live.Annotations["helm.sh/resource-policy"] == "keep":
		f.reason = "it is marked helm.sh/resource-policy: keep"
	default:
		if f.reason, err = m.whoUses(ctx, resource, entry.ID); f.reason == "" {
			f.result = event.Deleted
		}
	}
	return f, err
}

func (m *remover) whyNotOurs(entry record.Entry, live metav1.Object) string {
	owner := m.applier.OtherOwner(live)
	switch {
	case entry.Shared || (entry.GroupKind() == manifest.Namespace && !m.applier.Marked(live)):
		return "this config did not create it"
	case owner != "":
		return "it now belongs to " + owner
	case entry.UID != live.GetUID() && (entry.UID != "" || !m.applier.Marked(live)):
		return "it is not the object that this config wrote"
	case m.inUse[live.GetUID()]:
		return "the config still has it, under another API group"
	}
	for _, other := range m.staying {
		if shared, holds := other.Entries[entry.ID]; holds && !shared.Kept && other.Name == m.books.store.Name && !apply.HoldsData(entry.GroupKind()) {
			return "addon " + other.Addon + " has it too"
		}
	}
	return ""
}

// whoUses names a record that would lose objects with a Namespace or CRD, or that lists the object itself.
func (m *remover) whoUses(ctx context.Context, resource *kube.Resource, id manifest.ID) (string, error) {
	if !apply.HoldsData(id.GroupKind()) {
		return "", nil
	}
	uses := func(entry record.Entry) bool { return entry.ID == id }
	switch id.GroupKind() {
	case manifest.Namespace:
		if id.Name == m.books.store.Namespace || slices.ContainsFunc(m.staying, func(r *record.Record) bool { return r.Namespace == id.Name }) {
			return "records are kept in it", nil
		}
		uses = func(entry record.Entry) bool { return entry.ID == id || entry.Namespace == id.Name }
	case manifest.CRD:
		crd, err := resource.Get(ctx, "", id.Name)
		if err != nil || crd == nil {
			return "", err
		}
		kind := manifest.DefinedKind(crd.Object)
		uses = func(entry record.Entry) bool { return entry.ID == id || entry.GroupKind() == kind }
	}
	for _, other := range m.staying {
		for _, entry := range other.Entries {
			// Two addons that both merely kept it must not hold it for each other for ever.
			if uses(entry) && (!entry.Kept || entry.ID != id) {
				return fmt.Sprintf("addon %s of the config named %s uses it", other.Addon, other.Name), nil
			}
		}
	}
	return "", nil
}

// confirmKindIsGone asks for what would serve a kind, since discovery can lag or fail. While that exists it returns notServed.
func (m *remover) confirmKindIsGone(ctx context.Context, kind schema.GroupKind, notServed error) error {
	for _, definer := range []schema.GroupKind{manifest.CRD, manifest.APIService} {
		resource, err := m.mappingOf(definer.WithVersion("v1"))(ctx)
		if err != nil {
			return err
		}
		list, err := resource.Metadata("").List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, item := range list.Items {
			if _, group, _ := strings.Cut(item.Name, "."); group != kind.Group {
				continue
			}
			live, err := resource.Get(ctx, "", item.Name)
			if err != nil {
				return err
			}
			if live != nil && mayServe(live.Object, kind) {
				return fmt.Errorf("%s %s exists, but %w", definer.Kind, item.Name, notServed)
			}
		}
	}
	return nil
}

func mayServe(definer map[string]any, kind schema.GroupKind) bool {
	if manifest.Text(definer, "kind") == manifest.APIService.Kind {
		return manifest.Map(definer, "spec", "service") != nil
	}
	return manifest.DefinedKind(definer) == kind && len(manifest.ServedVersions(definer)) > 0
}
