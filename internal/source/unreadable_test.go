package source

import (
	"io/fs"
	"strings"
	"testing"
)

func TestLinkThatLeadsNowhereIsAnErrorWhereItCouldHideManifests(t *testing.T) {
	tree := map[string]string{
		"app/a.yaml":       configMap("a"),
		"app/more":         "-> ../gone",
		"loop/a.yaml":      configMap("a"),
		"loop/self":        "-> self",
		"file/a.yaml":      configMap("a"),
		"file/b.yaml":      "-> gone.yaml",
		"hidden/a.yaml":    configMap("a"),
		"hidden/.#a.yaml":  "-> editor.lock",
		"hidden/x/b.yaml":  configMap("b"),
		"teams/x/k/a.yaml": configMap("a"),
		"teams/y":          "-> ../gone",
		"sites/x/k/a.yaml": configMap("a"),
		"sites/y/k":        "-> ../gone",
	}
	onDiskAndInFS(t, tree, func(t *testing.T, files Files) {
		for _, c := range []struct {
			path      string
			recursive bool
			want      string
		}{
			{"app", true, "cannot read app/more"},
			{"app", false, "a"},
			{"app/*.yaml", true, "a"},
			{"loop", true, "cannot read loop/self"},
			{"file", false, "cannot read file/b.yaml"},
			{"hidden", true, "a b"},
			{"hidden/*/b.yaml", true, "b"},
			{"teams/*/k/*.yaml", true, "cannot read teams/y"},
			{"sites/*/k/a.yaml", true, "cannot read sites/y/k"},
		} {
			if got, _, _ := strings.Cut(namesOrError(files.Manifests(c.path, c.recursive)), ":"); got != c.want {
				t.Errorf("%s: got %q, want %q", c.path, got, c.want)
			}
		}
	})
}

// lockedFS denies access to one folder. File modes would not do that for root.
type lockedFS struct {
	fs.FS
	locked string
}

func (l lockedFS) Open(name string) (fs.File, error) {
	if name == l.locked {
		return nil, fs.ErrPermission
	}
	return l.FS.Open(name)
}

func TestFolderThatCannotBeReadIsAnError(t *testing.T) {
	files := Files{FS: lockedFS{mapFS(map[string]string{"app/x/a.yaml": configMap("a"), "app/y/b.yaml": configMap("b")}), "app/y"}}
	for _, path := range []string{"app", "app/*", "app/*/*.yaml"} {
		if got := namesOrError(files.Manifests(path, true)); got != "cannot read app/y: permission denied" {
			t.Errorf("%s: got %q", path, got)
		}
	}
}
