package plan

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// The tables are about an object named "x" with the UID "uid", in the addon "app" of the config "demo".
var (
	demo       = Owner{Name: "demo"}
	plainApply = Owner{}
	widget     = schema.GroupKind{Group: "example.test", Kind: "Widget"}
)

// An edit changes a live object.
type edit func(*unstructured.Unstructured)

var (
	marked      = annotated(OwnerAnnotation, "demo")
	applied     = managedBy("bootstrap/demo", metav1.ManagedFieldsOperationApply, "", "")
	ours        = all(marked, applied)
	helms       = all(annotated("meta.helm.sh/release-name", "web"), writtenBy("helm"))
	otherConfig = annotated(OwnerAnnotation, "other")
	terminating = edit(func(u *unstructured.Unstructured) { u.SetDeletionTimestamp(new(metav1.NewTime(time.Unix(1, 0)))) })
	keepPolicy  = annotated("helm.sh/resource-policy", "keep")
)

func all(edits ...edit) edit {
	return func(u *unstructured.Unstructured) {
		for _, change := range edits {
			change(u)
		}
	}
}

func field(value any, path ...string) edit {
	return func(u *unstructured.Unstructured) {
		if err := unstructured.SetNestedField(u.Object, value, path...); err != nil {
			panic(err)
		}
	}
}

func annotated(key, value string) edit { return field(value, "metadata", "annotations", key) }
func labelled(key, value string) edit  { return field(value, "metadata", "labels", key) }
func withUID(uid string) edit          { return field(uid, "metadata", "uid") }

func writtenBy(manager string) edit {
	return managedBy(manager, metav1.ManagedFieldsOperationUpdate, "", "")
}

func statusWrittenBy(manager string) edit {
	return managedBy(manager, metav1.ManagedFieldsOperationUpdate, "status", "")
}

// managedBy adds a managedFields entry. fields is its fieldsV1 as JSON, or "".
func managedBy(manager string, operation metav1.ManagedFieldsOperationType, subresource, fields string) edit {
	return func(u *unstructured.Unstructured) {
		entry := metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, Subresource: subresource}
		if fields != "" {
			entry.FieldsV1 = &metav1.FieldsV1{}
			if err := entry.FieldsV1.UnmarshalJSON([]byte(fields)); err != nil {
				panic(err)
			}
		}
		u.SetManagedFields(append(u.GetManagedFields(), entry))
	}
}

func object(edits ...edit) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": "x", "uid": "uid"}}}
	all(edits...)(u)
	return u
}

// whole is an observation of the whole object, in which our fields are those of the entry asWritten.
func whole(edits ...edit) Live { return Live{Object: object(edits...), Fields: "fields"} }

// metadataOnly is whole for an observation by the snapshot.
func metadataOnly(edits ...edit) Live {
	return Live{Object: manifest.As[metav1.PartialObjectMetadata](object(edits...).Object), Fields: "fields"}
}

func drifted(l Live) Live   { l.Fields, l.Values = "other fields", Differs; return l }
func failed(l Live) Live    { l.Failed = true; return l }
func immutable(l Live) Live { l.ImmutableField = "spec.f"; return l }

func touched(l Live, values Comparison) Live {
	l.Evidence, l.Values = "other evidence", values
	return l
}

// An option changes what the config asks of an object.
type option func(*Desired)

func createOnly(d *Desired)        { d.CreateOnly = true }
func recreate(d *Desired)          { d.Recreate = true }
func adopt(d *Desired)             { d.Adopt = true }
func fromChart(d *Desired)         { d.FromChart = true }
func fromCRDFolder(d *Desired)     { d.FromChart, d.FromCRDFolder = true, true }
func revertEdits(d *Desired)       { d.RevertEdits = true }
func implied(d *Desired)           { d.Implied = true }
func declaredElsewhere(d *Desired) { d.Implied, d.DeclaredElsewhere = true, true }

func ownUID(uid types.UID) option { return func(d *Desired) { d.OwnUID = uid } }
func content(change edit) option  { return func(d *Desired) { change(d.Unstructured) } }

func desired(kind schema.GroupKind, options ...option) *Desired {
	d := &Desired{Unstructured: &unstructured.Unstructured{}, Hash: "hash", AddonHash: "addon hash"}
	d.SetGroupVersionKind(kind.WithVersion("v1"))
	d.SetName("x")
	for _, change := range options {
		change(d)
	}
	return d
}

// What a record may say of the object.
var (
	unrecorded = record.Entry{}
	asWritten  = record.Entry{UID: "uid", Hash: "hash", Fields: "fields"}
	outdated   = record.Entry{UID: "uid", Hash: "old hash", Fields: "fields"}
	asShared   = record.Entry{UID: "uid", Hash: "hash", Fields: "fields", Shared: true}
)

func expectDecision(t *testing.T, got, want Decision) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func expectLines(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

// id identifies an object in the namespace "ns", or in none if its kind is cluster-scoped.
func id(kind schema.GroupKind, name string) manifest.ID {
	if manifest.IsClusterScoped(kind) {
		return manifest.NewID(kind, "", name)
	}
	return manifest.NewID(kind, "ns", name)
}

func entry(kind schema.GroupKind, name string) record.Entry {
	return record.Entry{ID: id(kind, name), UID: "uid"}
}

func configMap(name string) record.Entry { return entry(manifest.ConfigMap, name) }

func kept(e record.Entry) record.Entry       { e.Kept = true; return e }
func shared(e record.Entry) record.Entry     { e.Shared = true; return e }
func leftByHook(e record.Entry) record.Entry { e.Hook = true; return e }
func intent(e record.Entry) record.Entry     { e.UID = ""; return e }

func cni(name string) record.Entry {
	return record.Entry{ID: id(manifest.DaemonSet, name), UID: "uid", CNI: true}
}

func inNamespace(namespace string, e record.Entry) record.Entry { e.Namespace = namespace; return e }

func recordOf(addon string, entries ...record.Entry) *record.Record {
	rec := record.New("demo", addon)
	for _, e := range entries {
		rec.Entries[e.ID] = e
	}
	return rec
}

func setOf(records ...*record.Record) record.Set {
	set := record.Set{}
	for _, rec := range records {
		set[rec.Addon] = rec
	}
	return set
}

// addonOf makes an addon with a node for each entry. The node of a CNI's entry runs the network.
func addonOf(name string, entries ...record.Entry) *graph.Addon {
	addon := &graph.Addon{Stack: &graph.Stack{Name: name}}
	for _, e := range entries {
		addon.Nodes = append(addon.Nodes, &graph.Node{ID: e.ID, Addon: addon, RunsNetwork: e.CNI})
	}
	return addon
}
