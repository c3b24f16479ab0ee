package edit

import (
	"maps"
	"slices"
	"strings"

	"example.com/bootstrap/internal/manifest"
)

// withMergedTaints has a merge patch treat a Node's taints as `kubectl taint` does. Kubernetes gives that list no merge
// key, so a patch would replace it whole, with the taints that the control plane keeps there.
func withMergedTaints(node content, body any) any {
	merge, _ := body.(map[string]any)
	if _, setsTaints := manifest.Map(merge, "spec")["taints"]; !setsTaints || manifest.IDOf(node.object()).GroupKind() != manifest.Node {
		return body
	}
	taints, asked := slices.Clone(manifest.Maps(node, "spec", "taints")), manifest.Maps(merge, "spec", "taints")
	if len(asked) == 0 {
		taints = slices.DeleteFunc(taints, func(taint map[string]any) bool {
			prefix, _, _ := strings.Cut(manifest.Text(taint, "key"), "/")
			return prefix != "node.kubernetes.io" && prefix != "node.cloudprovider.kubernetes.io"
		})
	}
	for _, taint := range asked {
		isMeant := func(other map[string]any) bool {
			effect := manifest.Text(taint, "effect")
			return manifest.Text(other, "key") == manifest.Text(taint, "key") && (effect == "" || manifest.Text(other, "effect") == effect)
		}
		switch i := slices.IndexFunc(taints, isMeant); {
		case taint["$patch"] == "delete":
			taints = slices.DeleteFunc(taints, isMeant)
		case i >= 0:
			taints[i] = taint
		default:
			taints = append(taints, taint)
		}
	}
	var list any // A null removes the list.
	if len(taints) > 0 {
		items := make([]any, len(taints))
		for i, taint := range taints {
			items[i] = taint
		}
		list = items
	}
	merge, spec := maps.Clone(merge), maps.Clone(manifest.Map(merge, "spec"))
	merge["spec"], spec["taints"] = spec, list
	return merge
}
