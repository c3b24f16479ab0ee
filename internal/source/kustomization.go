package source

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// reference is a place where a kustomization names a file, a folder or a URL.
type reference struct {
	*yaml.Node
	mayBeFolder bool
}

// generatorKey matches the KEY= that may come before a path in a generator's `files`.
var generatorKey = regexp.MustCompile(`^[\w.-]+=`)

func (r reference) address() string { return generatorKey.ReplaceAllString(r.Value, "") }

// references lists every place where a kustomization can name a file.
func references(root *yaml.RNode) []reference {
	var found []reference
	var collect func(node *yaml.Node, mayBeFolder bool)
	collect = func(node *yaml.Node, mayBeFolder bool) {
		for i, child := range node.Content {
			if node.Kind == yaml.SequenceNode || (i%2 == 1 && slices.Contains([]string{"path", "files", "envs", "env"}, node.Content[i-1].Value)) {
				collect(child, mayBeFolder)
			}
		}
		if node.Kind == yaml.ScalarNode {
			found = append(found, reference{node, mayBeFolder})
		}
	}
	folders := []string{"resources", "bases", "components", "generators", "transformers", "validators"}
	files := []string{"crds", "configurations", "openapi", "patches", "patchesStrategicMerge", "patchesJson6902", "replacements", "configMapGenerator", "secretGenerator"}
	for _, key := range slices.Concat(folders, files) {
		if field := root.Field(key); field != nil {
			collect(field.Value.YNode(), slices.Contains(folders, key))
		}
	}
	return found
}

// isRemote reports whether a reference has the form of a URL or of a git repository.
var isRemote = regexp.MustCompile(`^(\S+://|(git::)?github\.com[/:]|[\w.:-]+@[\w.-]+[:/])\S*$`).MatchString

// withoutRenamedFields moves `bases` to `resources` and `imageTags` to `images`. kustomize does the same, but first
// prints a warning to standard error. The other deprecated fields stay, as their successors can build other output.
func withoutRenamedFields(kustomization []byte) []byte {
	if !bytes.Contains(kustomization, []byte("bases")) && !bytes.Contains(kustomization, []byte("imageTags")) {
		return kustomization
	}
	var fixed, reread types.Kustomization
	if fixed.Unmarshal(kustomization) != nil {
		return kustomization
	}
	fixed.FixKustomization()
	// Encoding drops empty fields, so the text is used only if kustomize will read back the very same value.
	text, err := json.Marshal(fixed)
	if err != nil || reread.Unmarshal(text) != nil || !reflect.DeepEqual(fixed, reread) {
		return kustomization
	}
	return text
}
