package config

import (
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/merge"
	"example.com/bootstrap/internal/sops"
	"example.com/bootstrap/internal/variables"
	"example.com/bootstrap/internal/yamltree"
)

// checkedVars checks the value of `vars`, and returns it as a mapping or null.
func (l *loader) checkedVars(vars *yaml.Node) *yaml.Node {
	if yamltree.IsNull(vars) {
		return vars
	}
	for name := range yamltree.Pairs(vars) {
		if !variables.IsName(name.Value) {
			l.r.Errorf(name, "the variable name %q must be %s", name.Value, variables.NameRule)
		}
	}
	return l.r.OpenMapping("vars", vars, nil)
}

// mergeVars gives the expander the variables of all that has been read so far.
func (l *loader) mergeVars() {
	var merged *yaml.Node
	lowestVars := l.aboveLastNull(func(one *layer) *yaml.Node { return one.vars })
	for i, layer := range l.layers {
		for _, vars := range layer.fileVars {
			merged = yamltree.Merge(merged, vars, merge.Settings)
		}
		if layer.vars != nil && i >= lowestVars {
			merged = yamltree.Merge(merged, layer.vars, merge.Settings)
		}
	}
	defined := map[string]*yaml.Node{}
	l.config.VariableNames = nil
	for name, value := range yamltree.Pairs(merged) {
		if !yamltree.IsNull(value) && variables.IsName(name.Value) {
			defined[name.Value], l.config.VariableNames = value, append(l.config.VariableNames, name.Value)
		}
	}
	l.expander.Define(defined)
}

// aboveLastNull gives the index of the lowest layer whose value of a key has not been removed by a null.
func (l *loader) aboveLastNull(value func(*layer) *yaml.Node) int {
	for i, layer := range slices.Backward(l.layers) {
		if node := value(layer); node != nil && yamltree.IsNull(node) {
			return i + 1
		}
	}
	return 0
}

// readVarsFiles reads the vars_files of every layer. A path may use the variables of the files before it.
func (l *loader) readVarsFiles() {
	l.mergeVars()
	if l.isIncomplete && !l.Skim {
		return
	}
	for _, layer := range l.layers[l.aboveLastNull(func(one *layer) *yaml.Node { return one.varsFiles }):] {
		for _, item := range yamltree.Items(l.expander.Inline(layer.varsFiles)) {
			if vars := l.readVarsFile(item); vars != nil {
				layer.fileVars = append(layer.fileVars, vars)
				l.mergeVars()
			}
		}
	}
}

// readVarsFile reads one entry of `vars_files`: a path, or a mapping of `path`, `optional` and `name`. It returns nil if there is no file.
func (l *loader) readVarsFile(item *yaml.Node) *yaml.Node {
	const key = "an entry of vars_files"
	path, isOptional := item, false
	var variable *yaml.Node
	if item.Kind == yaml.MappingNode {
		l.r.Mapping(key, item, yamltree.Fields{
			"path": func(_ string, node *yaml.Node) { path = node },
			"name": func(_ string, node *yaml.Node) { variable = node },
			"optional": func(key string, node *yaml.Node) {
				l.expander.Expand(node, l.r, "")
				l.r.BoolTo(&isOptional)(key, node)
			},
		})
		if path == item {
			l.fail(item, "%s needs a path", key)
			return nil
		}
		if variable != nil && !variables.IsName(variable.Value) {
			l.fail(variable, "the name of %s must be %s", key, variables.NameRule)
			return nil
		}
	}
	word, ok := l.choosePath(key, path)
	if !ok {
		return nil
	}
	name := Follow(l.Files, word)
	if isOptional && l.Files.IsAbsent(name) {
		return nil
	}
	file, err := l.read(name)
	if err != nil {
		l.fail(path, "vars_files: %v", err)
		return nil
	}
	parse := (*yamltree.Reader).Parse
	if yamltree.IsDotenv(file.Data) || (file.Stored == nil && isDotenv(name)) {
		parse = (*yamltree.Reader).ParseDotenv
	}
	vars := l.parseMapping(name, file, parse)
	if l.Skim && sops.HasCiphertext(file.Data) {
		vars = withoutSopsKeys(vars)
	}
	l.config.origins.MarkLiteral(vars)
	if variable != nil {
		return &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Line: item.Line, Content: []*yaml.Node{variable, vars}}
	}
	return vars
}

// withoutSopsKeys drops the metadata from a file that has not been decrypted.
func withoutSopsKeys(vars *yaml.Node) *yaml.Node {
	keys := []string{"sops"}
	for key := range yamltree.Pairs(vars) {
		if strings.HasPrefix(key.Value, "sops_") {
			keys = append(keys, key.Value)
		}
	}
	return yamltree.Without(vars, keys...)
}

// isDotenv reports whether a file has a name such as prod.env or .env.local, and not that of YAML or JSON.
func isDotenv(path string) bool {
	path = strings.ToLower(path)
	return slices.Contains(strings.Split(filepath.Base(path), ".")[1:], "env") && !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path))
}

// unsetIn gives the reader of an addon's own problems.
func (l *loader) unsetIn(addon string) *yamltree.Reader {
	if l.unset[addon] == nil {
		l.unset[addon] = l.r.Fresh()
	}
	return l.unset[addon]
}

// expandConfig expands the merged layers in place.
func (l *loader) expandConfig(root *yaml.Node) {
	common := CommonKeys()
	for key, value := range yamltree.Pairs(root) {
		if key.Value != "addons" || value.Kind != yaml.MappingNode {
			l.expander.Expand(value, l.r, "")
			continue
		}
		for name, body := range yamltree.Pairs(value) {
			unset := l.unsetIn(name.Value)
			if body.Kind != yaml.MappingNode {
				l.expander.Expand(body, unset, "")
			}
			for key, value := range yamltree.Pairs(body) {
				if slices.Contains([]string{"values", "objects", "patches"}, key.Value) || !slices.Contains(common, key.Value) {
					l.expander.Expand(value, unset, name.Value)
				} else {
					l.expander.Expand(value, unset, "")
				}
			}
		}
	}
}
