package config

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/variables"
	"example.com/bootstrap/internal/yamltree"
)

// Merged is a config as one file, with its variables expanded and its secret values hidden.
type Merged struct{ root *yaml.Node }

// Merged gives the config with the addons that chosen accepts. Its paths start from the folder of c.File.
// It is only for a config with no problem of its own.
func (c *Config) Merged(chosen func(addon string) bool, secrets *redact.Redactor) Merged {
	p := printer{config: c, secrets: secrets, secretData: secretData(c.root), paths: map[*yaml.Node]bool{}}
	p.notePaths(yamltree.ValueOf(c.root, "addon_paths"))
	p.notePaths(yamltree.ValueOf(c.root, "kubeconfig"))
	var others []string
	for name, body := range yamltree.Pairs(yamltree.ValueOf(c.root, "addons")) {
		if !chosen(name.Value) {
			others = append(others, name.Value)
		}
		for _, key := range []string{"manifests", "kustomize", "chart", "values_files", "patches", "edits"} {
			p.notePaths(yamltree.ValueOf(body, key))
		}
	}
	root := p.copy(c.root, false)
	if addons := yamltree.ValueOf(root, "addons"); addons != nil {
		*addons = *yamltree.Without(addons, others...)
	}
	return Merged{root}
}

// YAML gives the text of a cluster.yml.
func (m Merged) YAML() ([]byte, error) {
	var escaped func(node *yaml.Node) *yaml.Node
	escaped = func(node *yaml.Node) *yaml.Node {
		copied := *node
		copied.Value, copied.Content = strings.ReplaceAll(node.Value, "${", "$${"), slices.Clone(node.Content)
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode || i%2 == 1 {
				copied.Content[i] = escaped(child)
			}
		}
		return &copied
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(escaped(m.root)); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}

// Value gives the config in the types of decoded JSON. A number that JSON would respell, such as 1.10, is a string.
func (m Merged) Value() any { return jsonValue(m.root) }

func jsonValue(node *yaml.Node) any {
	switch {
	case node.Kind == yaml.MappingNode:
		mapping := map[string]any{}
		for key, value := range yamltree.Pairs(node) {
			mapping[key.Value] = jsonValue(value)
		}
		return mapping
	case node.Kind == yaml.SequenceNode:
		list := []any{}
		for _, item := range node.Content {
			list = append(list, jsonValue(item))
		}
		return list
	case (node.Tag == "!!float" || node.Tag == "!!int") && !variables.IsPlainNumber(node.Value):
		return node.Value
	}
	return new(yamltree.Reader).Value(node)
}

// printer copies a config's tree for Merged.
type printer struct {
	config     *Config
	secrets    *redact.Redactor
	secretData map[*yaml.Node]bool
	paths      map[*yaml.Node]bool // the values that name a file
}

// notePaths takes a list whose items are paths, or mappings that may have the key `path`.
func (p printer) notePaths(list *yaml.Node) {
	for _, item := range yamltree.Items(list) {
		if item.Kind == yaml.MappingNode {
			item = yamltree.ValueOf(item, "path")
		}
		p.paths[item] = true
	}
}

// copy copies a value, in block style. isSecret says that all of it is to be hidden.
func (p printer) copy(node *yaml.Node, isSecret bool) *yaml.Node {
	copied := &yaml.Node{Kind: node.Kind, Tag: node.Tag}
	isSecret = isSecret || p.secretData[node]
	switch {
	case node.Kind == yaml.MappingNode:
		for key, value := range yamltree.Pairs(node) {
			copied.Content = append(copied.Content, key, p.copy(value, isSecret))
		}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			copied.Content = append(copied.Content, p.copy(item, isSecret))
		}
	case p.config.origins.IsSecret(node), isSecret && !yamltree.IsNull(node):
		copied.Tag, copied.Value = "!!str", redact.Hidden
	case yamltree.IsNull(node):
		copied.Value = "null"
	default:
		if copied.Value, copied.Style = p.secrets.Text(p.textOf(node)), node.Style; copied.Value != node.Value {
			copied.Tag = "!!str"
		}
	}
	return copied
}

// textOf gives a scalar's text. A path that a layer in another folder wrote is respelt to start from the config's.
func (p printer) textOf(node *yaml.Node) string {
	at, dir := p.config.Reader().At(node), filepath.Dir(p.config.File)
	if !p.paths[node] || filepath.Dir(at.File) == dir || filepath.IsAbs(node.Value) || download.IsURL(node.Value) {
		return node.Value
	}
	path := Path(yamltree.Word{Text: node.Value, Position: at})
	if relative, err := filepath.Rel(source.Files{}.Abs(dir), source.Files{}.Abs(path)); err == nil {
		return relative
	}
	return path
}
