package config

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/yamltree"
)

// origin is what a value's node doesn't say about where the value came from.
type origin struct {
	isLiteral bool   // it is never expanded, since a file of variables or sops has supplied it
	isSecret  bool   // sops had encrypted it, or a part of it
	variable  string // the list or mapping that it is a part of, if that is a variable
}

// origins has the scalars whose origin is not the zero value.
type origins map[*yaml.Node]origin

// read reads any file that the config names.
func (in Input) read(name string) (source.File, error) {
	if !in.Skim {
		return in.Files.Read(name)
	}
	var data []byte
	if info, err := in.Files.Stat(name); err == nil && info.Mode().IsRegular() {
		data, _ = in.Files.ReadStored(name)
	}
	return source.File{Data: data}, nil
}

func (in Input) readStdin() (source.File, error) {
	data, err := source.ReadAll(StdinName, in.Stdin)
	if err != nil {
		return source.File{}, err
	}
	return in.Files.Decrypt(StdinName, data)
}

// parseMapping parses a layer or a file of variables. A file that is no mapping is reported, and taken as an empty one.
func (l *loader) parseMapping(name string, file source.File, parse func(*yamltree.Reader, []byte) *yaml.Node) *yaml.Node {
	own := &yamltree.Reader{File: name}
	root := parse(own, file.Data)
	if root != nil && file.Stored != nil {
		l.config.origins.alignWithStored(root, parse(&yamltree.Reader{}, file.Stored), 1)
	}
	if root == nil || (!yamltree.IsNull(root) && root.Kind != yaml.MappingNode) {
		l.isIncomplete = true
	}
	if root == nil {
		root = &yaml.Node{Kind: yaml.MappingNode}
	}
	root = own.OpenMapping("the file", root, nil)
	l.r.Add(own.Err())
	l.config.files.Add(name, root)
	return root
}

// alignWithStored gives each node of a decrypted file the line of its counterpart in the stored one, which is the file
// that the user can open, and marks the values that are encrypted there. A node with no counterpart gets fallbackLine,
// and counts as encrypted.
func (o origins) alignWithStored(plain, stored *yaml.Node, fallbackLine int) {
	if plain.Line = fallbackLine; stored != nil {
		plain.Line = stored.Line
	}
	switch plain.Kind {
	case yaml.MappingNode:
		for key, value := range yamltree.Pairs(plain) {
			storedKey, storedValue := yamltree.Entry(stored, key.Value)
			if key.Line = plain.Line; storedKey != nil {
				key.Line = storedKey.Line
			}
			o.alignWithStored(value, storedValue, key.Line)
		}
	case yaml.SequenceNode:
		var items []*yaml.Node
		if stored != nil && stored.Kind == yaml.SequenceNode {
			items = slices.DeleteFunc(slices.Clone(stored.Content), isEncryptedComment)
		}
		if len(items) != len(plain.Content) {
			items = make([]*yaml.Node, len(plain.Content))
		}
		for i, item := range plain.Content {
			o.alignWithStored(item, items[i], plain.Line)
		}
	default:
		if stored == nil || stored.Kind != yaml.ScalarNode || strings.HasPrefix(stored.Value, "ENC[") {
			o[plain] = origin{isLiteral: true, isSecret: true}
		}
	}
}

// isEncryptedComment reports whether an item is a comment, which sops stores as an item of the list that it is in.
func isEncryptedComment(item *yaml.Node) bool {
	return strings.HasPrefix(item.Value, "ENC[") && strings.HasSuffix(item.Value, ",type:comment]")
}
