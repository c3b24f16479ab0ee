package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// MarksOf gives what an entry must say of a node, for the day when the config no longer has it. former is the node's entry so far.
func MarksOf(n *graph.Node, former record.Entry) record.Marks {
	marks := record.Marks{CreateOnly: n.CreateOnly, Templated: n.IsTemplated(), Generated: n.Generated || former.Generated}
	marks.Repeatable = n.ID.GroupKind() == manifest.Secret && !marks.CreateOnly && !marks.Generated
	return marks
}

// InferMarks gives marks to the Secrets of a removal that have none, as in a record of an earlier release.
// A chart may have generated any of its Secrets. createOnly are the config's `create_only` targets.
func InferMarks(removal *Removal, createOnly []manifest.Target, hasChart bool) {
	hasChart = hasChart || removal.Record.Chart.Rounds > 0
	for i := range removal.Entries {
		entry := &removal.Entries[i]
		if entry.GroupKind() != manifest.Secret || entry.Repeatable || isIrreplaceableSecret(*entry) {
			continue
		}
		secret := &manifest.Object{Unstructured: &unstructured.Unstructured{}}
		secret.SetGroupVersionKind(manifest.Secret.WithVersion("v1"))
		secret.SetName(entry.Name)
		entry.Generated = hasChart
		entry.CreateOnly = slices.ContainsFunc(createOnly, func(target manifest.Target) bool {
			// The namespace may be what has changed, and a record has no labels.
			target.Namespace, target.Labels, target.Annotations = nil, nil, nil
			return target.Matches(secret, "")
		})
	}
}

// StoreMarks puts the marks that Leftovers has found into the records. Once the run has written to those, they no longer show the same.
func StoreMarks(removals []*Removal) {
	for _, removal := range removals {
		for _, entry := range removal.Entries {
			stored := removal.Record.Entries[entry.ID]
			stored.CreateOnly, stored.Generated, stored.Displaced = entry.CreateOnly, entry.Generated, entry.Displaced
			removal.Record.Entries[entry.ID] = stored
		}
	}
}

// MayBeWithheld reports whether it matters, and is in doubt, that a chart no longer renders an entry's object.
func MayBeWithheld(removal *Removal, entry record.Entry, policy PrunePolicy) bool {
	policy.WholeAddons = policy.WholeAddons || removal.Renamed
	fromChart := entry.Templated || removal.Record.Chart.Rounds > 0 // An earlier release did not mark a chart's objects.
	return fromChart && !entry.Hook && !HoldsData(entry.GroupKind()) && !isIrreplaceableSecret(entry) && DecidePrune(removal, policy).Operation == Delete
}

// Renders reports whether the templates of a stack's chart give an ordinary object of that identity.
func Renders(stack *graph.Stack, id manifest.ID) bool {
	return slices.ContainsFunc(stack.Objects, func(o *manifest.Object) bool {
		return o.Origin == manifest.ChartTemplate && o.GetName() == id.Name && o.GroupKind() == id.GroupKind() && o.Hook() == nil &&
			(id.Namespace == "" || id.Namespace == cmp.Or(o.GetNamespace(), stack.Namespace))
	})
}

// ToSpare lists the objects that only the records show to be irreplaceable, for the deletion of an owner to spare.
func ToSpare(removals []*Removal, policy DeletionPolicy) []manifest.ID {
	var entries []record.Entry
	for _, rec := range policy.Staying {
		entries = append(entries, rec.Sorted()...)
	}
	for _, removal := range removals {
		entries = append(entries, removal.Entries...)
	}
	var ids []manifest.ID
	for _, entry := range entries {
		if (entry.Kept && !entry.Withheld && !HoldsData(entry.GroupKind())) || isIrreplaceableSecret(entry) {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

// isIrreplaceableSecret reports whether the record says that the config can't give a Secret its values again.
func isIrreplaceableSecret(entry record.Entry) bool {
	return entry.GroupKind() == manifest.Secret && (entry.CreateOnly || entry.Generated)
}

// FilledBy names someone who has put a value into a Secret that no manifest gave it, or gives "".
// The token of a ServiceAccount doesn't count: the cluster makes it again, and to keep it would leave a credential behind.
func FilledBy(secret metav1.Object) string {
	if secret.GetAnnotations()["kubernetes.io/service-account.name"] != "" {
		return ""
	}
	isOurs := func(entry metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(entry.Manager, managerPrefix) || isAppliedAsHelm(entry)
	}
	var ours []string
	for _, entry := range secret.GetManagedFields() {
		if isOurs(entry) {
			ours = append(ours, secretKeysOf(entry)...)
		}
	}
	for _, entry := range secret.GetManagedFields() {
		if !isOurs(entry) && slices.ContainsFunc(secretKeysOf(entry), func(key string) bool { return !slices.Contains(ours, key) }) {
			return entry.Manager
		}
	}
	return ""
}

// secretKeysOf lists the values that a field manager holds in a Secret. Those of stringData count
// apart from those of data: a server-side apply of stringData replaces a value without taking its field.
func secretKeysOf(entry metav1.ManagedFieldsEntry) []string {
	var fields map[string]map[string]any
	if entry.FieldsV1 != nil {
		_ = json.NewDecoder(entry.FieldsV1.GetRawReader()).Decode(&fields) // The server has checked it.
	}
	var keys []string
	for _, section := range []string{"f:data", "f:stringData"} {
		for key := range fields[section] {
			if key != "." {
				keys = append(keys, section+key)
			}
		}
	}
	return keys
}
