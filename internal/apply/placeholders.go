package apply

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"example.com/bootstrap/internal/kube"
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

func (p placeholder) fieldPath() fieldpath.Path {
	return fieldpath.MakePathOrDie(append(slices.Clone(p.path), p.key)...)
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
	if isSecret(u) {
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
func (a *Applier) filledPlaceholders(ctx context.Context, d *plan.Desired, live metav1.Object) (*fieldpath.Set, error) {
	set := fieldpath.NewSet()
	for _, p := range placeholdersOf(d, d.Unstructured) {
		owners := slices.DeleteFunc(slices.Clone(live.GetManagedFields()), func(entry metav1.ManagedFieldsEntry) bool { return !plan.FieldSet(entry).Has(p.fieldPath()) })
		// While we share the field it has our value, and the manifest may change it.
		filled := len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.ManagedFieldsEntry) bool {
			return owner.Manager == a.Owner.Manager() || (p.filler == aController && strings.HasPrefix(owner.Manager, "kubectl"))
		})
		if filled && p.filler == anAutoscaler {
			var err error
			if filled, err = a.isAutoscaled(ctx, d); err != nil {
				return nil, err
			}
		}
		if filled {
			set.Insert(p.fieldPath())
		}
	}
	return set, nil
}

func (a *Applier) isAutoscaled(ctx context.Context, d *plan.Desired) (bool, error) {
	list, err := a.Client.Typed.AutoscalingV2().HorizontalPodAutoscalers(d.GetNamespace()).List(ctx, metav1.ListOptions{})
	if kube.IsPermanent(err) {
		return false, nil // A user who may not see autoscalers gets what the manifest says.
	}
	if err != nil {
		return false, err
	}
	for _, autoscaler := range list.Items {
		if target := autoscaler.Spec.ScaleTargetRef; target.Kind == d.GetKind() && target.Name == d.GetName() {
			return true, nil
		}
	}
	return false, nil
}

// hashFields hashes the set of fields that we own. Whoever edits or removes one takes it
// out of that set, so the hash shows drift. A filled placeholder still counts as ours.
func (a *Applier) hashFields(ctx context.Context, d *plan.Desired, live metav1.Object) (string, error) {
	set, err := a.filledPlaceholders(ctx, d, live)
	if err != nil {
		return "", err
	}
	if entry := a.Owner.AppliedEntry(live); entry != nil {
		set = set.Union(plan.FieldSet(*entry))
	}
	encoded, err := set.ToJSON()
	return Digest(encoded), err
}
