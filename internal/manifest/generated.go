package manifest

import (
	"encoding/json"
	"slices"
)

// HoldsSecretValues reports whether the object is a Secret with at least one key.
func (o *Object) HoldsSecretValues() bool {
	return o.GroupKind() == Secret && len(Map(o.Object, "data"))+len(Map(o.Object, "stringData")) > 0
}

// MarkGenerated returns the objects, with Generated set on a copy of each Secret whose values are not those of any
// Secret in remade. remade is a second rendering of the same files.
func MarkGenerated(objects, remade []*Object) []*Object {
	repeatable := map[string]bool{}
	for _, o := range remade {
		if o.HoldsSecretValues() {
			repeatable[o.secretValues()] = true
		}
	}
	objects = slices.Clone(objects)
	for i, o := range objects {
		if o.HoldsSecretValues() && !repeatable[o.secretValues()] {
			objects[i] = new(*o)
			objects[i].Generated = true
		}
	}
	return objects
}

// secretValues returns a Secret's keys and values in a form that can be compared.
func (o *Object) secretValues() string {
	encoded, _ := json.Marshal([]any{o.Object["data"], o.Object["stringData"]}) // An object's content is always JSON.
	return string(encoded)
}
