package source

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/sops"
)

// filesOf lists the files that generators copy whole into their objects.
func filesOf(generators ...*yaml.Node) []reference {
	var found []reference
	for _, generator := range generators {
		if files := yaml.NewRNode(generator).Field("files"); files != nil {
			for _, file := range files.Value.YNode().Content {
				found = append(found, reference{Node: file})
			}
		}
	}
	return found
}

// keepEncrypted points each encrypted file that becomes a key of a ConfigMap at a copy that is not decrypted. Such a
// file is meant for a program in the cluster, and a ConfigMap is no place for its plain text. It takes a copy
// because a secretGenerator may read the same file. It reports whether it has changed root.
func (f *cachingFS) keepEncrypted(dir string, root *yaml.RNode) (changed bool) {
	for _, ref := range references(root) {
		f.noteConfigMapGenerators([]byte(ref.Value)) // A generator's config may be written in place.
	}
	generators := root.Field("configMapGenerator")
	if generators == nil {
		return false
	}
	for _, ref := range filesOf(generators.Value.YNode().Content...) {
		path := Resolve(dir, ref.address())
		stored := f.downloaded[path]
		if stored == nil && f.isRegularFileBelow(dir, path) {
			stored, _ = f.read(path) // kustomize reports a file that cannot be read.
		}
		if sops.HasCiphertext(stored) {
			// The copy keeps the file's name, because the generator uses that as the key.
			local := filepath.Join(".stored-"+download.Sum(stored)[:12], filepath.Base(path))
			ref.Value = strings.TrimSuffix(ref.Value, ref.address()) + local
			f.downloaded[filepath.Join(dir, local)], f.verbatim = stored, append(f.verbatim, filepath.Join(dir, local))
			changed = true
		}
	}
	return changed
}

// noteConfigMapGenerators does the job of keepEncrypted for the files of each ConfigMapGenerator in a text. Their
// paths are relative to a kustomization that is unknown here, so they are noted as the ends of paths.
func (f *cachingFS) noteConfigMapGenerators(text []byte) {
	const kind = "ConfigMapGenerator"
	if !bytes.Contains(text, []byte(kind)) {
		return
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return // This is the end of the text, or a syntax error, which kustomize reports.
		}
		if config := yaml.NewRNode(&document); config.YNode().Kind == yaml.MappingNode && config.GetKind() == kind {
			for _, ref := range filesOf(config.YNode()) {
				f.verbatim = append(f.verbatim, filepath.Join(string(filepath.Separator), ref.address()))
			}
		}
	}
}

// isRegularFileBelow reports whether a file is one that kustomize lets the kustomization of dir read, and can be read twice.
func (f *cachingFS) isRegularFileBelow(dir, path string) bool {
	info, statErr := f.stat(path)
	folder, _, err := f.FileSystem.CleanedAbs(path)
	relative, relErr := filepath.Rel(dir, folder.String())
	return statErr == nil && err == nil && relErr == nil && info.Mode().IsRegular() && filepath.IsLocal(relative)
}

// plainText decrypts a file for kustomize, unless it goes whole into a ConfigMap.
func (f *cachingFS) plainText(path string, stored []byte) ([]byte, error) {
	if slices.ContainsFunc(f.verbatim, func(end string) bool { return strings.HasSuffix(path, end) }) {
		return stored, nil
	}
	file, err := f.decrypt(path, stored)
	f.err = cmp.Or(f.err, err)
	f.noteConfigMapGenerators(file.Data)
	return file.Data, err
}
