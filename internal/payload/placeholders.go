package payload

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

// holder is a mapping inside a manifest that holds a placeholder, and its path in managedFields.
type holder struct {
	content map[string]any
	path    []any
}

// caBundleHolders lists the mappings that have a caBundle: in webhooks, CRD conversion and APIServices.
func caBundleHolders(u *unstructured.Unstructured) []holder {
	var holders []holder
	add := func(content map[string]any, path ...any) {
		if _, has := content["caBundle"]; has {
			holders = append(holders, holder{content, path})
		}
	}
	switch kind := u.GroupVersionKind().GroupKind(); {
	case manifest.IsWebhookConfiguration(kind):
		for _, hook := range manifest.Maps(u.Object, "webhooks") {
			add(manifest.Map(hook, "clientConfig"), "webhooks", fieldpath.KeyByFields("name", manifest.Text(hook, "name")), "clientConfig")
		}
	case kind == manifest.CRD:
		add(manifest.Map(u.Object, "spec", "conversion", "webhook", "clientConfig"), "spec", "conversion", "webhook", "clientConfig")
	case kind == manifest.APIService:
		add(manifest.Map(u.Object, "spec"), "spec")
	}
	return holders
}

// placeholder is a field that the manifest sets only until someone else does.
type placeholder struct {
	holder
	key    string
	filler filler
}

// filler is who may fill a placeholder. A change by anyone else is drift.
type filler int

const (
	anyone filler = iota
	aController
	anAutoscaler
)

func (slot placeholder) fieldPath() fieldpath.Path {
	return fieldpath.MakePathOrDie(append(slices.Clone(slot.path), slot.key)...)
}

// placeholdersOf lists the placeholders in u, which is the desired manifest or a copy of it.
func placeholdersOf(d *plan.Desired, u *unstructured.Unstructured) []placeholder {
	var found []placeholder
	// A placeholder bundle can look like a real CA, as MetalLB's does. Only a bundle that the manifest
	// has changed since the last run is taken to be real, and is written over what a controller put there.
	if d.Bundles == d.RecordedBundles || asksForInjection(u) {
		for _, h := range caBundleHolders(u) {
			found = append(found, placeholder{h, "caBundle", aController})
		}
	}
	if d.Is(manifest.Secret) {
		data := manifest.Map(u.Object, "data")
		for key, value := range data {
			if value == "" || value == nil {
				found = append(found, placeholder{holder{data, []any{"data"}}, key, anyone})
			}
		}
	}
	if spec := manifest.Map(u.Object, "spec"); spec["replicas"] != nil {
		found = append(found, placeholder{holder{spec, []any{"spec"}}, "replicas", anAutoscaler})
	}
	return found
}

// asksForInjection reports whether an annotation asks cert-manager's CA injector, or its like, to fill in the bundles.
func asksForInjection(u *unstructured.Unstructured) bool {
	for key := range u.GetAnnotations() {
		if strings.Contains(key, "/inject-ca") {
			return true
		}
	}
	return false
}

// filledPlaceholders gives the placeholders that someone who may do so has filled in the live object.
func (p Payload) filledPlaceholders(live metav1.Object) (*fieldpath.Set, error) {
	d := p.Desired
	set := fieldpath.NewSet()
	for _, slot := range placeholdersOf(d, d.Unstructured) {
		owners := slices.DeleteFunc(slices.Clone(live.GetManagedFields()), func(entry metav1.ManagedFieldsEntry) bool { return !managed.Fields(&entry).Has(slot.fieldPath()) })
		// While we share the field it has our value, and the manifest may change it.
		filled := len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.ManagedFieldsEntry) bool {
			return owner.Manager == p.Owner.ManagerOf(live) || (slot.filler == aController && plan.IsEditor(owner.Manager))
		})
		if filled && slot.filler == anAutoscaler {
			var err error
			if filled, err = p.IsAutoscaled(); err != nil {
				return nil, err
			}
		}
		if filled {
			set.Insert(slot.fieldPath())
		}
	}
	return set, nil
}

// leaveToOthers edits body so that it leaves alone what others have set in placeholders and under `ignore`.
// A field that another manager holds is left out. One that we still hold would then be removed, so it gets its live value.
func (p Payload) leaveToOthers(body, live *unstructured.Unstructured, held Holdings) error {
	d := p.Desired
	filled, err := p.filledPlaceholders(live)
	if err != nil {
		return err
	}
	for _, slot := range placeholdersOf(d, body) {
		if filled.Has(slot.fieldPath()) {
			delete(slot.content, slot.key)
		}
	}
	for _, path := range filledByServer(d, live, held.Own) {
		if d.AllFilled || slices.Contains(d.Filled, managed.Format(path)) {
			copyValue(live, body, path)
		}
	}
	// Whoever sets a Secret's key through stringData doesn't take it from us, so it would go with our manifest's.
	for key := range manifest.Map(live.Object, "data") {
		path := managed.Path("data", key)
		if value, _ := managed.Lookup(d.Object, path); managed.IsEmpty(value) && held.Own.Has(path) && held.Others.Has(managed.Path("stringData", key)) {
			copyValue(live, body, path)
		}
	}
	if len(d.Ignore) > 0 {
		source := live.DeepCopy()
		for _, path := range d.Ignore {
			path.Copy(source.Object, body.Object)
		}
	}
	for _, path := range managed.Paths(held.Others) {
		value, isDeclared := managed.Lookup(d.Object, path)
		isFilled := isDeclared && managed.IsEmpty(value) && d.MayHavePlaceholders() && held.programs.Has(path)
		if !managed.Reaches(held.Own, path) && (isFilled || (len(d.Ignore) > 0 && !managed.IsSameAt(d.Object, body.Object, path))) {
			managed.Remove(body.Object, path)
		}
	}

	// Without its replicas a workload would shrink to 1, until the autoscaler has grown it again.
	replicas := managed.Path("spec", "replicas")
	if value, _ := managed.Lookup(d.Object, replicas); value != nil || !held.Own.Has(replicas) {
		return nil
	}
	isAutoscaled := d.Autoscaled
	if !isAutoscaled {
		isAutoscaled, err = p.IsAutoscaled()
	}
	if isAutoscaled {
		copyValue(live, body, replicas)
	}
	return err
}

// filledByServer lists the fields that the manifest leaves null or "", and that have a value though we hold them.
// Just after our write, that value is from a default or from admission.
func filledByServer(d *plan.Desired, live *unstructured.Unstructured, own *fieldpath.Set) []fieldpath.Path {
	return slices.DeleteFunc(managed.Paths(own), func(path fieldpath.Path) bool {
		asked, isDeclared := managed.Lookup(d.Object, path)
		if !isDeclared || (asked != nil && asked != "") {
			return true
		}
		stored, _ := managed.Lookup(live.Object, path)
		_, isMap := stored.(map[string]any)
		return isMap || managed.IsZero(stored)
	})
}

func copyValue(from, to *unstructured.Unstructured, path fieldpath.Path) {
	value, _ := managed.Lookup(from.Object, path)
	managed.Set(to.Object, path, runtime.DeepCopyJSONValue(value))
}
