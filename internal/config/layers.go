package config

import (
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/yamltree"
)

// layer is one file of a config.
type layer struct {
	file string
	id   fileID
	// root has the keys that are merged. The values of the others are nil if they are absent.
	root, extends, vars, varsFiles, clusters *yaml.Node

	isPlaced bool         // the layers that it extends have been read, and lie beneath it
	beneath  []*layer     // those layers
	fileVars []*yaml.Node // the content of its vars_files
}

// fileID is the same for all the paths of one layer. A link to a file in another folder is another layer, since the
// paths in it start from the link.
type fileID struct{ dir, file string }

func (l *loader) idOf(path string) fileID {
	return fileID{l.Files.Canonical(filepath.Dir(path)), l.Files.Canonical(path)}
}

// find gives the layer at path, or nil if it has not been read.
func (l *loader) find(path string) *layer {
	id := l.idOf(path)
	if i := slices.IndexFunc(l.layers, func(known *layer) bool { return known.id == id }); i >= 0 {
		return l.layers[i]
	}
	return nil
}

func (l *loader) parseLayer(path string, file source.File) *layer {
	parse := (*yamltree.Reader).Parse
	if l.Cluster != "" && file.Stored == nil {
		parse = l.parseForCluster
	}
	all := l.parseMapping(path, file, parse)
	for _, node := range l.config.origins.Unexpanded(all) {
		warning := l.r.At(node).Errorf("this encrypted value is taken as it is, with no variable expanded; " +
			"leave it unencrypted to expand it, or move it to a file of `vars_files` if it is meant so")
		l.config.Warnings = append(l.config.Warnings, warning.Error())
	}
	return l.sortKeys(&layer{file: path, id: l.idOf(path)}, all)
}

// sortKeys fills a layer in from its top-level keys, and returns it. It drops those that start with x-, and with one warning the HostKeys.
func (l *loader) sortKeys(parsed *layer, all *yaml.Node) *layer {
	parsed.root = yamltree.EmptyLike(all)
	var ignored []string
	var firstIgnored manifest.Position
	for key, value := range yamltree.Pairs(all) {
		switch {
		case key.Value == "extends":
			parsed.extends = value
		case key.Value == "clusters":
			parsed.clusters = value
		case key.Value == "vars":
			parsed.vars = l.checkedVars(value)
		case key.Value == "vars_files":
			parsed.varsFiles = value
		case slices.Contains(HostKeys, key.Value):
			if ignored = append(ignored, key.Value); len(ignored) == 1 {
				firstIgnored = l.r.At(key)
			}
		case !strings.HasPrefix(key.Value, "x-"):
			parsed.root.Content = append(parsed.root.Content, key, value)
		}
	}
	if len(ignored) > 0 {
		warning := firstIgnored.Errorf("ignoring %s: hosts are not managed here, only addons", strings.Join(ignored, ", "))
		l.config.Warnings = append(l.config.Warnings, warning.Error())
	}
	return parsed
}

// readBeneath reads the layers that upper extends, and puts them beneath it. A layer that is reached twice keeps its
// first place, so that its lists are added once and it undoes nothing of the layers above it.
// chain has the layers that led to upper.
func (l *loader) readBeneath(upper *layer, chain []*layer) {
	if upper.isPlaced {
		return
	}
	chain = append(slices.Clip(chain), upper)
	l.mergeVars()
	for _, item := range yamltree.Items(l.expander.Inline(upper.extends)) {
		word, ok := l.choosePath("an entry of extends", item)
		if !ok {
			continue
		}
		path := Follow(l.Files, word)
		lower := l.find(path)
		if i := slices.Index(chain, lower); i >= 0 {
			var files []string
			for _, link := range chain[i:] {
				files = append(files, link.file)
			}
			l.fail(item, "the layers form a cycle: %s extends %s", strings.Join(files, " extends "), lower.file)
			continue
		}
		if lower == nil {
			file, err := l.read(path)
			if err != nil {
				l.fail(item, "extends: %v", err)
				continue
			}
			lower = l.parseLayer(path, file)
		}
		if upper.beneath = append(upper.beneath, lower); !lower.isPlaced {
			// A later -c may have named it too.
			l.layers = slices.DeleteFunc(l.layers, func(other *layer) bool { return other == lower })
			l.layers = slices.Insert(l.layers, slices.Index(l.layers, upper), lower)
			l.readBeneath(lower, chain)
		}
	}
	upper.isPlaced = true
}

// fail records a problem that leaves the config without one of its files.
func (l *loader) fail(node *yaml.Node, format string, args ...any) {
	l.r.Errorf(node, format, args...)
	l.isIncomplete = true
}

// chosenPath is a path of `extends` or `vars_files`, and what it expanded to with the variables known by then.
type chosenPath struct {
	node *yaml.Node
	text string
}

// choosePath expands a path of `extends` or `vars_files`. If it returns false, it has reported why.
func (l *loader) choosePath(key string, node *yaml.Node) (_ yamltree.Word, ok bool) {
	word := l.r.Word(key, node)
	if word.Text != "" {
		if word.Text, ok = l.expander.Text(node); !ok {
			word.Text = ""
		} else if word.Text == "" {
			l.r.Errorf(node, "%s is empty", key)
		} else if download.IsURL(word.Text) {
			l.r.Errorf(node, "%s takes a local path, and no URL; download the file first", key)
			word.Text = ""
		}
	}
	if word.Text == "" {
		l.isIncomplete = true
		return word, false
	}
	l.chosenPaths = append(l.chosenPaths, chosenPath{node, word.Text})
	return word, true
}

// checkChosenPaths reports each path whose variables have changed since its file was read. A variable has one value
// throughout a config, or the files of one environment could be mixed with the values of another.
func (l *loader) checkChosenPaths() {
	for _, path := range l.chosenPaths {
		if now, ok := l.expander.Text(path.node); ok && now != path.text {
			l.r.Errorf(path.node, "%s was taken as %s, but a file that was read after that makes it %s; "+
				"set its variables with --var, or in the `vars` of the topmost file", path.node.Value, path.text, now)
		}
	}
}
