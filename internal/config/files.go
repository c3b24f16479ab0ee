package config

import (
	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/yamltree"
)

// fileKey and stdinKey are the keys under which the clusters of a fleet share a file of the config. A pipe can be read only once.
type (
	fileKey  string
	stdinKey struct{}
)

// read reads any file that the config names.
func (in Input) read(name string) (source.File, error) {
	if !in.Skim {
		return source.Once(in.Files, fileKey(name), func(files source.Files) (source.File, error) { return files.Read(name) })
	}
	var data []byte
	if info, err := in.Files.Stat(name); err == nil && info.Mode().IsRegular() {
		data, _ = in.Files.ReadStored(name)
	}
	return source.File{Data: data}, nil
}

func (in Input) readStdin() (source.File, error) {
	return source.Once(in.Files, stdinKey{}, func(files source.Files) (source.File, error) {
		data, err := source.ReadAll(StdinName, in.Stdin)
		if err != nil {
			return source.File{}, err
		}
		return files.Decrypt(StdinName, data)
	})
}

// parseMapping parses a layer or a file of variables. A file that is no mapping is reported, and taken as an empty one.
func (l *loader) parseMapping(name string, file source.File, parse func(*yamltree.Reader, []byte) *yaml.Node) *yaml.Node {
	own := &yamltree.Reader{File: name}
	root := parse(own, file.Data)
	if root != nil && file.Stored != nil {
		l.config.origins.AlignWithStored(root, parse(&yamltree.Reader{}, file.Stored), 1)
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
