package source

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
)

// inlineKeys are the keys under which kustomize takes YAML that is written as a string.
var inlineKeys = []string{"patch", "patches", "patchesStrategicMerge", "paths", "jsonOp", "generators", "transformers", "validators"}

// checkInlineYAML counts the aliases in the patches and transformers that text holds as strings, at any depth.
func checkInlineYAML(counter *manifest.AliasCounter, start manifest.Position, text string) (err error) {
	var walk func(key string, node *yaml.Node)
	walk = func(key string, node *yaml.Node) {
		if node.Kind == yaml.AliasNode && node.Alias.Kind == yaml.ScalarNode {
			node = node.Alias
		}
		if err == nil && node.Kind == yaml.ScalarNode && slices.Contains(inlineKeys, key) && strings.Contains(node.Value, "*") {
			at := manifest.Position{File: start.File, Line: start.Line + node.Line - 1}
			if err = counter.Add(at, []byte(node.Value)); err == nil && len(node.Value) < len(text) {
				err = checkInlineYAML(counter, at, node.Value)
			}
		}
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode {
				walk(key, child)
			} else if i%2 == 1 {
				walk(node.Content[i-1].Value, child)
			}
		}
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); err == nil; {
		var root yaml.Node
		if decoder.Decode(&root) != nil {
			break // This is the end of the text, or a syntax error, which kustomize reports.
		}
		walk("", &root)
	}
	return err
}
