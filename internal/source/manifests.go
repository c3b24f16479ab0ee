package source

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
)

// Manifests reads the objects in a file, a glob or a folder. Finding none is an error, since an addon that went
// empty would have its objects pruned.
func (f Files) Manifests(path string, recursive bool) ([]*manifest.Object, error) {
	files, err := f.find(path, recursive)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.ParseEach(files, func(file string) ([]*manifest.Object, error) {
		data, err := f.ReadStored(file)
		if err != nil {
			return nil, err
		}
		return f.Parse(file, data)
	})
	return nonEmpty(path, objects, err)
}

// Parse returns the objects in the stored content of a file, which it decrypts if sops has encrypted it.
func (f Files) Parse(name string, data []byte) ([]*manifest.Object, error) {
	file, err := f.Decrypt(name, data)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Parse(name, file.Data)
	if file.Stored != nil {
		manifest.Relocate(objects, err, file.StoredLine)
	}
	return objects, err
}

// Stream reads the manifests in a stream, such as standard input.
func (f Files) Stream(name string, in io.Reader) ([]*manifest.Object, error) {
	data, err := ReadAll(name, in)
	if err != nil {
		return nil, err
	}
	objects, err := f.Parse(name, data)
	return nonEmpty(name, objects, err)
}

// URL downloads the manifests at an address, and checks them against sum, their sha256, unless that is empty.
// The cache and the sum are of what the address serves, so both see only the ciphertext of an encrypted file.
func (f Files) URL(ctx context.Context, cache *download.Cache, address, sum string) ([]*manifest.Object, error) {
	data, err := cache.Pinned(ctx, cache.File(address, sum))
	if err != nil {
		return nil, err
	}
	objects, err := f.Until(ctx).Parse(download.Redact(address), data)
	return nonEmpty(download.Redact(address), objects, err)
}

// nonEmpty passes a result through, but turns one with no objects into an error.
func nonEmpty(name string, objects []*manifest.Object, err error) ([]*manifest.Object, error) {
	if err == nil && len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no object", name)
	}
	return objects, err
}

// find lists the manifest files that a file name, a glob or a folder stands for.
func (f Files) find(path string, recursive bool) ([]string, error) {
	roots, isGlob := []string{path}, false
	// A path that exists is not a pattern, whatever characters it holds.
	if _, err := f.Stat(path); err != nil && hasWildcard(path) {
		isGlob = true
		if strings.Contains(path, "**") {
			return nil, fmt.Errorf("%s: ** is not supported; name the folder instead", path)
		}
		if roots, err = f.glob(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if err := f.checkGlobFolders(filepath.Dir(path)); err != nil {
			return nil, err
		}
		if !isHidden(path) {
			roots = slices.DeleteFunc(roots, isHidden) // As in a shell, a wildcard matches no hidden file.
		}
		if len(roots) == 0 {
			return nil, fmt.Errorf("no file matches %s", path)
		}
	}
	finder := finder{files: f, recursive: recursive, visited: map[string]bool{}}
	for _, root := range roots {
		info, err := f.Stat(root)
		if err != nil {
			return nil, CannotRead(root, err)
		}
		switch {
		case info.IsDir():
			err = finder.walk(root)
		case isGlob:
			err = finder.add(root, info)
		default: // A file that is named may be a pipe, as in -f <(...).
			finder.found = append(finder.found, root)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(finder.found) == 0 {
		return nil, fmt.Errorf("%s has no .yaml, .yml or .json file", path)
	}
	return finder.found, nil
}

// checkGlobFolders returns an error if a glob passes through a folder that cannot be read, or a link that leads
// nowhere, since globbing skips both in silence. pattern is the glob without its last element.
func (f Files) checkGlobFolders(pattern string) error {
	if !hasWildcard(pattern) {
		return nil // If the only folder cannot be read, nothing matches, and that is an error too.
	}
	if err := f.checkGlobFolders(filepath.Dir(pattern)); err != nil {
		return err
	}
	matches, err := f.glob(pattern)
	if err != nil {
		return fmt.Errorf("%s: %w", pattern, err)
	}
	for _, match := range matches {
		if isHidden(match) && !isHidden(pattern) {
			continue
		}
		info, err := f.Stat(match)
		if err == nil && info.IsDir() {
			_, err = f.ReadDir(match)
		}
		if err != nil {
			return CannotRead(match, err)
		}
	}
	return nil
}

func hasWildcard(path string) bool { return strings.ContainsAny(path, "*?[") }

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

// IsManifestName reports whether a file in a folder counts as a manifest.
func IsManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// finder collects the manifest files in folders.
type finder struct {
	files     Files
	recursive bool
	visited   map[string]bool // by real path, since symbolic links can form a loop
	found     []string
}

// add adds a file that a folder or a glob holds.
func (f *finder) add(path string, info fs.FileInfo) error {
	if err := CheckRegular(path, info); err != nil {
		return err
	}
	f.found = append(f.found, path)
	return nil
}

// walk adds the manifest files in dir. It skips hidden entries, because editors, git and mounted ConfigMaps keep
// copies there. An entry that cannot be read is an error if it could hold manifests, whose objects would be pruned.
func (f *finder) walk(dir string) error {
	resolved, err := f.files.EvalSymlinks(dir)
	if err != nil {
		return CannotRead(dir, err)
	}
	if f.visited[resolved] {
		return nil
	}
	f.visited[resolved] = true
	entries, err := f.files.ReadDir(dir)
	if err != nil {
		return CannotRead(dir, err)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if isHidden(path) || (!f.recursive && !IsManifestName(path)) {
			continue
		}
		switch info, err := f.files.Stat(path); {
		case err != nil:
			return CannotRead(path, err)
		case info.IsDir() && f.recursive:
			if err := f.walk(path); err != nil {
				return err
			}
		case !info.IsDir() && IsManifestName(path):
			if err := f.add(path, info); err != nil {
				return err
			}
		}
	}
	return nil
}
