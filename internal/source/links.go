package source

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Abs differs from filepath.Abs in that it starts from the real working folder, as the system does, and not from a
// link that the shell has entered it through. A path in FS stays as it is.
func (f Files) Abs(path string) string {
	if f.FS != nil || filepath.IsAbs(path) {
		return path
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return path
	}
	return filepath.Join(dir, path)
}

// Canonical gives one spelling for all the paths of a file that exists.
func (f Files) Canonical(path string) string {
	path = f.Abs(path)
	if target, err := f.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Follow is Resolve, but .. leads from a symbolic link to the parent of its target, as it does for the system.
// The result is the same as Resolve's unless a link makes a difference.
func (f Files) Follow(dir, name string) string {
	elements := strings.Split(filepath.ToSlash(name), "/")
	if !slices.Contains(elements, "..") {
		return Resolve(dir, name)
	}
	if filepath.IsAbs(name) {
		dir, elements = elements[0]+string(filepath.Separator), elements[1:]
	}
	for _, element := range elements {
		next := filepath.Join(dir, element)
		if element == ".." {
			// Libraries make paths absolute with filepath.Abs, so the spelling must hold for that too.
			spelt := next
			if absolute, err := filepath.Abs(next); err == nil && f.FS == nil {
				spelt = absolute
			}
			if parent := filepath.Join(f.Canonical(dir), ".."); f.Canonical(next) != parent || f.Canonical(spelt) != parent {
				next = parent
			}
		}
		dir = next
	}
	return dir
}
