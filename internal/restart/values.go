package restart

import (
	"encoding/base64"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/plan"
)

// values are the contents of a ConfigMap or Secret by key, as a container reads them.
type values map[string]string

var dataSections = []string{"data", "binaryData"}

// valuesOf gives the values of a state of the desired object, less those that `ignore` names.
func valuesOf(d *plan.Desired, object map[string]any) values {
	sections := map[string]any{}
	for _, section := range dataSections {
		sections[section] = maps.Clone(manifest.Map(object, section))
	}
	for _, path := range d.Ignore {
		path.Copy(nil, sections) // What the source lacks is removed.
	}
	found := values{}
	for _, section := range dataSections {
		for key, value := range manifest.Map(sections, section) {
			found[key], _ = value.(string)
			if section == "data" && !d.Is(manifest.Secret) {
				continue
			}
			if decoded, err := base64.StdEncoding.DecodeString(found[key]); err == nil {
				found[key] = string(decoded)
			}
		}
	}
	return found
}

// liveValues gives those values of an object that a write of its manifest decides on: the declared keys, and those that
// it would remove. A placeholder that someone has filled counts as empty still. foreign has the keys that others have set.
func liveValues(d *plan.Desired, live *unstructured.Unstructured, owner plan.Owner) (found values, foreign sets.Set[string]) {
	held := payload.HoldingsOf(live, owner.ManagerOf(live))
	for _, fields := range owner.Transfer(d, live, owner.Reverted(d, live)) {
		held.Own = held.Own.Union(fields)
	}
	declared := valuesOf(d, d.Object)
	found, foreign = valuesOf(d, live.Object), sets.New[string]()
	for key := range found {
		isOwn := held.Own.Has(managed.Path("data", key)) || held.Own.Has(managed.Path("binaryData", key))
		// Whoever sets a Secret's key through stringData doesn't take it from us.
		if !isOwn || held.Others.Has(managed.Path("stringData", key)) {
			foreign.Insert(key)
		}
		switch value, isDeclared := declared[key]; {
		case !isDeclared && foreign.Has(key):
			delete(found, key)
		case isDeclared && value == "" && foreign.Has(key):
			found[key] = ""
		}
	}
	return found, foreign
}
