package definition

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/bootstrap/internal/source"
)

// folder is a definition's folder. Its methods take names relative to dir, with slashes.
type folder struct {
	files source.Files
	dir   string
}

func (f folder) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

// has reports whether the folder has an entry of that name. An entry that can't be read, such as a dangling link,
// is an error: were it taken as absent, the objects that it held would be pruned.
func (f folder) has(name string) (bool, error) {
	_, statErr := f.files.Stat(f.path(name))
	if statErr == nil {
		return true, nil
	}
	entries, err := f.files.ReadDir(f.dir)
	switch {
	case err != nil:
		return false, source.CannotRead(f.dir, err)
	case slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name }):
		return false, source.CannotRead(f.path(name), statErr)
	}
	return false, nil
}

// filesBelow lists the files at any depth below root, apart from hidden files and folders. It follows links to
// folders last, and reads no folder twice.
func (f folder) filesBelow(root string) (names []string, _ error) {
	var problems []error
	var visited []fs.FileInfo // on disk, where a folder can have a relative and an absolute path
	seen := map[string]bool{}
	isNew := func(dir string) bool {
		resolved, err := f.files.EvalSymlinks(f.path(dir))
		if err != nil {
			return true // Reading the folder reports the error.
		}
		if info, err := f.files.Stat(resolved); err == nil {
			if slices.ContainsFunc(visited, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				return false
			}
			visited = append(visited, info)
		}
		wasSeen := seen[resolved]
		seen[resolved] = true
		return !wasSeen
	}
	isNew(".") // A link back to the definition's folder must not make a manifest of addon.yml.
	pending := []string{root}
	var walk func(dir string)
	walk = func(dir string) {
		if !isNew(dir) {
			return
		}
		entries, err := f.files.ReadDir(f.path(dir))
		if err != nil {
			problems = append(problems, source.CannotRead(f.path(dir), err))
		}
		for _, entry := range entries {
			switch name := path.Join(dir, entry.Name()); {
			case strings.HasPrefix(entry.Name(), "."):
			case entry.IsDir():
				walk(name)
			case entry.Type()&fs.ModeSymlink == 0:
				names = append(names, name)
			default:
				if info, err := f.files.Stat(f.path(name)); err != nil {
					problems = append(problems, source.CannotRead(f.path(name), err))
				} else if info.IsDir() {
					pending = append(pending, name)
				} else {
					names = append(names, name)
				}
			}
		}
	}
	for i := 0; i < len(pending); i++ {
		walk(pending[i])
	}
	return names, errors.Join(problems...)
}
