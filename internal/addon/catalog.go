package addon

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"example.com/bootstrap/addons"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/source"
)

// Catalog holds the definitions that a cluster.yml can name.
type Catalog struct {
	found map[string]Definition // located, but not read yet
}

// NewCatalog finds the built-in definitions and, given a config, the definitions in its addon_paths. A user's
// definition hides a built-in one of the same name, so that a new built-in addon breaks nobody.
func NewCatalog(files source.Files, cfg *config.Config) (*Catalog, error) {
	c := &Catalog{found: map[string]Definition{}}
	builtIn, err := definitionsIn(addons.FS, "(built in)")
	for _, d := range builtIn {
		d.BuiltIn = true
		c.found[d.Name] = d
	}
	if cfg == nil {
		return c, err
	}
	problems := []error{err}
	for _, entry := range cfg.AddonPaths {
		dir := cfg.Path(entry.Text)
		found, err := definitionsIn(files.Sub(dir), filepath.ToSlash(dir))
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			problems = append(problems, entry.Position.Errorf("addon_paths: cannot read %s: %v", dir, pathErr.Err))
		} else if _, err := files.Stat(filepath.Join(dir, definitionFile)); err == nil {
			problems = append(problems, entry.Position.Errorf("addon_paths: %s is itself an addon; name the folder that holds it", dir))
		}
		for _, d := range found {
			if other, taken := c.found[d.Name]; taken && !other.BuiltIn && other.Dir != d.Dir {
				problems = append(problems, entry.Position.Errorf("addon %q is defined twice: in %s and in %s", d.Name, other.Dir, d.Dir))
			}
			c.found[d.Name] = d
		}
	}
	return c, errors.Join(problems...)
}

// definitionsIn lists the folders of root that hold an addon.yml. shown is the path of root in messages.
func definitionsIn(root fs.FS, shown string) ([]Definition, error) {
	entries, err := fs.ReadDir(root, ".")
	var found []Definition
	for _, entry := range entries {
		if _, err := fs.Stat(root, path.Join(entry.Name(), definitionFile)); err != nil {
			continue
		}
		files, err := fs.Sub(root, entry.Name())
		if err != nil {
			return nil, err
		}
		found = append(found, Definition{Name: entry.Name(), Dir: path.Join(shown, entry.Name()), files: files})
	}
	return found, err
}

// Names lists the names of the definitions, sorted.
func (c *Catalog) Names() []string { return slices.Sorted(maps.Keys(c.found)) }

// Definition reads a definition. It returns nil and no error if the name has no definition.
func (c *Catalog) Definition(name string) (*Definition, error) {
	d, ok := c.found[name]
	if !ok {
		return nil, nil
	}
	if err := d.read(); err != nil {
		return nil, err
	}
	return &d, nil
}
