package config

import (
	"slices"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/yamltree"
)

// Edit is an entry of `edits`. Its Target is never nil.
type Edit struct {
	Patch
	In      string
	Restart []manifest.Target
}

// EditsTo returns a field reader that appends a list of edits to *to.
func EditsTo(r *yamltree.Reader, to *[]Edit) func(string, *yaml.Node) {
	return yamltree.Each(func(key string, item *yaml.Node) {
		var edit Edit
		var isComplete bool
		edit.Patch, isComplete = readPatch(r, key, item, yamltree.Fields{
			"in": func(key string, node *yaml.Node) { edit.In = r.Word(key, node).Text },
			"restart": yamltree.Each(func(key string, node *yaml.Node) {
				target := readTarget(r, key, node)
				if edit.Restart = append(edit.Restart, target); !namesOneOf(target, manifest.Deployment, manifest.DaemonSet, manifest.StatefulSet) {
					r.Errorf(node, "%s needs the kind Deployment, DaemonSet or StatefulSet", key)
				}
			}),
		})
		edit.isEdit = true
		switch {
		case edit.Target == nil || edit.Target.Kind == nil:
			r.Errorf(item, "%s needs a target with a kind, such as {kind: Node, name: worker-1}", key)
		case edit.In != "" && !namesOneOf(*edit.Target, manifest.ConfigMap, manifest.Secret):
			r.Errorf(item, "`in` names a key of a ConfigMap or Secret, and the target is neither")
		case isComplete:
			*to = append(*to, edit)
		}
	})
}

func namesOneOf(target manifest.Target, kinds ...schema.GroupKind) bool {
	return target.Kind != nil && slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool { return target.Kind.MatchString(kind.Kind) })
}
