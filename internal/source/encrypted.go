package source

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/sops"
)

// configMapFiles lists the files that a kustomization copies whole into ConfigMaps.
func configMapFiles(root *yaml.RNode) []reference {
	generators := root.Field("configMapGenerator")
	if generators == nil {
		return nil
	}
	var found []reference
	for _, generator := range generators.Value.YNode().Content {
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
	for _, ref := range configMapFiles(root) {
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

// isRegularFileBelow reports whether a file is one that kustomize lets the kustomization of dir read, and can be read twice.
func (f *cachingFS) isRegularFileBelow(dir, path string) bool {
	info, statErr := f.stat(path)
	folder, _, err := f.FileSystem.CleanedAbs(path)
	relative, relErr := filepath.Rel(dir, folder.String())
	return statErr == nil && err == nil && relErr == nil && info.Mode().IsRegular() && filepath.IsLocal(relative)
}

// plainText decrypts a file for kustomize, unless it is one of keepEncrypted's copies.
func (f *cachingFS) plainText(path string, stored []byte) ([]byte, error) {
	if slices.Contains(f.verbatim, path) {
		return stored, nil
	}
	file, err := f.decrypt(path, stored)
	f.err = cmp.Or(f.err, err)
	return file.Data, err
}
