package source

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
)

// IsAbsent reports whether nothing is at a path. A link that leads nowhere is something, as the file itself or as a
// folder on the way: someone meant a file to be there.
func (f Files) IsAbsent(path string) bool {
	if _, err := f.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	path = filepath.Clean(path)
	dir := filepath.Dir(path)
	entries, err := f.ReadDir(dir)
	if err != nil {
		return dir != path && f.IsAbsent(dir)
	}
	return !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == filepath.Base(path) })
}
