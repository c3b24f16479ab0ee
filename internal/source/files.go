// Package source finds manifests in files, folders, URLs and kustomizations.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/bootstrap/internal/manifest"
)

// MaxFileSize is far above any real manifest, and keeps a wrong path from filling the memory.
const MaxFileSize = 64 << 20

// Files is where paths are looked up: in FS, or on the disk if FS is nil.
type Files struct{ FS fs.FS }

// Manifests reads a file, a glob or a folder. Yielding nothing is an error,
// since an addon that went empty would have its objects pruned.
func (f Files) Manifests(path string, recursive bool) ([]*manifest.Object, error) {
	files, err := find(path, recursive)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.ParseEach(files, func(file string) ([]*manifest.Object, error) {
		data, err := f.ReadFile(file)
		if err != nil {
			return nil, err
		}
		return manifest.Parse(file, data)
	})
	return nonEmpty(path, objects, err)
}

// Stream reads the manifests in a stream, such as standard input.
func Stream(name string, in io.Reader) ([]*manifest.Object, error) {
	data, err := ReadAll(name, in)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Parse(name, data)
	return nonEmpty(name, objects, err)
}

func nonEmpty(name string, objects []*manifest.Object, err error) ([]*manifest.Object, error) {
	if err == nil && len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no object", name)
	}
	return objects, err
}

// ReadFile reads a file of at most MaxFileSize.
func (f Files) ReadFile(path string) ([]byte, error) {
	var file fs.File
	var err error
	if f.FS == nil {
		file, err = os.Open(path)
	} else {
		file, err = f.FS.Open(filepath.ToSlash(filepath.Clean(path)))
	}
	if err != nil {
		return nil, cannotRead(path, err)
	}
	defer file.Close()
	var size int64
	if info, err := file.Stat(); err == nil {
		size = info.Size()
	}
	return readAbout(size, path, file)
}

// ReadAll reads a stream of at most MaxFileSize.
func ReadAll(name string, in io.Reader) ([]byte, error) { return readAbout(0, name, in) }

// readAbout takes the likely size, as a buffer that grows costs more than the reading.
func readAbout(size int64, name string, in io.Reader) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(size, MaxFileSize)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(in, MaxFileSize+1)); err != nil {
		return nil, cannotRead(name, err)
	}
	data := buffer.Bytes()
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxFileSize>>20)
	}
	return data, nil
}

func cannotRead(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

func find(path string, recursive bool) ([]string, error) {
	roots := []string{path}
	// A path that exists is no pattern, whatever characters it holds.
	if _, err := os.Stat(path); err != nil && strings.ContainsAny(path, "*?[") {
		if strings.Contains(path, "**") {
			return nil, fmt.Errorf("%s: ** is not supported; name the folder instead", path)
		}
		if roots, err = filepath.Glob(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if !isHidden(path) {
			roots = slices.DeleteFunc(roots, isHidden) // As in a shell.
		}
		if len(roots) == 0 {
			return nil, fmt.Errorf("no file matches %s", path)
		}
	}
	finder := finder{recursive: recursive, visited: map[string]bool{}}
	for _, root := range roots {
		info, err := os.Stat(root)
		if err != nil {
			return nil, cannotRead(root, err)
		}
		if !info.IsDir() {
			finder.files = append(finder.files, root)
		} else if err := finder.walk(root); err != nil {
			return nil, err
		}
	}
	if len(finder.files) == 0 {
		return nil, fmt.Errorf("%s has no .yaml, .yml or .json file", path)
	}
	return finder.files, nil
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

// IsManifestName reports whether a file in a folder counts as a manifest.
func IsManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

type finder struct {
	recursive bool
	visited   map[string]bool // real paths, since links can form a loop
	files     []string
}

// walk leaves hidden entries out: editors, git and mounted ConfigMaps keep copies there.
func (f *finder) walk(dir string) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return cannotRead(dir, err)
	}
	if f.visited[resolved] {
		return nil
	}
	f.visited[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		return cannotRead(dir, err)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if isHidden(path) {
			continue
		}
		info, err := os.Stat(path)
		switch isDir := err == nil && info.IsDir(); {
		case isDir && f.recursive:
			if err := f.walk(path); err != nil {
				return err
			}
		case !isDir && IsManifestName(path):
			f.files = append(f.files, path)
		}
	}
	return nil
}
