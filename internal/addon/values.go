package addon

import (
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/yamltree"
)

// inlineValues reads the values in cluster.yml or values.yml.tmpl, with their keys as Helm reads those of a file.
// Otherwise a key such as y, which YAML 1.1 reads as true, would miss the chart's default under the same key.
// warn receives a message for each key that is not read as it is written.
func (c *chartSource) inlineValues(r *yamltree.Reader, root *yaml.Node, warn func(string)) map[string]any {
	var withHelmKeys func(node *yaml.Node, path []string) *yaml.Node
	withHelmKeys = func(node *yaml.Node, path []string) *yaml.Node {
		copied := *node // The config's nodes are shared between runs.
		copied.Content = slices.Clone(node.Content)
		for i, child := range node.Content {
			switch {
			case node.Kind != yaml.MappingNode:
				copied.Content[i] = withHelmKeys(child, path)
			case i%2 == 1:
				copied.Content[i] = withHelmKeys(child, append(slices.Clone(path), copied.Content[i-1].Value))
			case child.Kind == yaml.ScalarNode && child.Style == 0 && c.Chart != nil:
				if key := c.PlainKey(path, child.Value); key != child.Value {
					copied.Content[i] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key, Line: child.Line}
					warn(fmt.Sprintf("%s: Helm reads the key %s as %q; put it in quotes to keep it as written", r.At(child), child.Value, key))
				}
			}
		}
		return &copied
	}
	values, _ := r.Value(withHelmKeys(root, nil)).(map[string]any)
	return values
}
