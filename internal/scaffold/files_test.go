package scaffold

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/bootstrap/internal/manifest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// snapshot maps every path under dir to its type and, for a regular file, its content.
func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		var content []byte
		if entry.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		found[path] = entry.Type().String() + string(content)
		return err
	}))
	return found
}

func TestNothingIsOverwritten(t *testing.T) {
	for name, makeExisting := range map[string]func(path string) error{
		"a file":          func(path string) error { return os.WriteFile(path, []byte("mine"), 0o644) },
		"an empty file":   func(path string) error { return os.WriteFile(path, nil, 0o644) },
		"an empty folder": func(path string) error { return os.Mkdir(path, 0o755) },
		"an addon":        func(path string) error { _, err := Addon(path); return err },
		"a broken link":   func(path string) error { return os.Symlink("absent", path) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "shop")
			must(t, makeExisting(path))
			original := snapshot(t, dir)

			_, addonErr := Addon(path)
			for function, err := range map[string]error{"Addon": addonErr, "Create": Create(path, []byte("new")), "CheckAbsent": CheckAbsent(path)} {
				if want := path + " exists already, and init overwrites nothing"; err == nil || err.Error() != want {
					t.Errorf("%s gave %v, want %s", function, err, want)
				}
			}
			if got := snapshot(t, dir); !maps.Equal(got, original) {
				t.Errorf("the folder changed from %q to %q", original, got)
			}
		})
	}
}

func TestCreateWritesAnAbsentFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cluster.yml")
	must(t, CheckAbsent(path))
	must(t, Create(path, []byte("new")))
	if got, err := os.ReadFile(path); string(got) != "new" {
		t.Errorf("the file holds %q (%v), want new", got, err)
	}
}

func TestAFailedWriteNamesThePathAndTheCause(t *testing.T) {
	t.Chdir(t.TempDir())
	err := Create("absent/cluster.yml", nil)
	if want := "cannot write absent/cluster.yml: no such file or directory"; !errors.Is(err, fs.ErrNotExist) || err.Error() != want {
		t.Errorf("Create gave %v, want %s", err, want)
	}

	must(t, Create("addons", nil))
	files, err := Addon("addons/shop")
	if files != nil || err == nil || !strings.HasPrefix(err.Error(), "cannot write addons/shop: ") || !strings.HasSuffix(err.Error(), "not a directory") {
		t.Errorf("Addon under a file gave %q and %v", files, err)
	}
}

func TestAddonIsNamedAfterItsFolder(t *testing.T) {
	// Unquoted, YAML would read every name but the first as something other than a string.
	for _, name := range []string{"shop", "null", "no", "123"} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "addons", name)
			files, err := Addon(dir)
			must(t, err)
			want := []string{filepath.Join(dir, "addon.yml"), filepath.Join(dir, "resources", "config.yml.tmpl")}
			if !slices.Equal(files, want) {
				t.Fatalf("wrote %q, want %q", files, want)
			}

			text, err := os.ReadFile(files[0])
			must(t, err)
			value, err := manifest.DecodeYAML(text)
			must(t, err)
			definition, _ := value.(map[string]any)
			if definition["namespace"] != name || !strings.Contains(manifest.Text(definition, "description"), name) {
				t.Errorf("the namespace and description do not name %s:\n%s", name, text)
			}

			template, err := os.ReadFile(files[1])
			if !strings.Contains(string(template), "{{ toJson .Name }}") {
				t.Errorf("the template was not copied as it is (%v):\n%s", err, template)
			}
		})
	}
}
