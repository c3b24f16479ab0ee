package addon

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/bootstrap/internal/source"
)

// expectLoaded loads a project, and compares the names of its first addon's objects with want. A want of the form
// "error: TEXT" asks for an error that contains TEXT.
func (tr tree) expectLoaded(t *testing.T, files source.Files, want string) {
	t.Helper()
	addons, err := tr.loadFrom(t, files)
	if err != nil {
		if text, wantsError := strings.CutPrefix(want, "error: "); !wantsError || !strings.Contains(filepath.ToSlash(err.Error()), text) {
			t.Errorf("got error %v, want %s", err, want)
		}
		return
	}
	stacks, err := Render(t.Context(), addons, OfflineContext())
	if err != nil {
		t.Fatal(err)
	}
	if got := names(stacks[0]); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLinkNeverMakesAnAddonSilentlySmaller(t *testing.T) {
	const extended = "app: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}]}"
	for _, c := range []struct{ link, target, entry, want string }{
		{"addons/app/resources/b.yaml", "gone", "app: {}", "error: addons/app/resources/b.yaml"},
		{"addons/app/resources/more", "gone", "app: {}", "error: addons/app/resources/more"},
		{"addons/app/resources/loop", "loop", "app: {}", "error: addons/app/resources/loop"},
		{"addons/app/resources", "gone", "app: {}", "error: addons/app/resources"},
		{"addons/app/patches.yml.tmpl", "gone", "app: {}", "error: addons/app/patches.yml.tmpl"},
		{"addons/app/values.yml.tmpl", "gone", "app: {}", "error: addons/app/values.yml.tmpl"},
		{"addons/app/addon.yml", "gone", extended, "error: addons/app/addon.yml"},
		{"addons/app", "gone", extended, "error: cannot read addons/app"},
		{"addons/metrics-server", "gone", "metrics-server: {}", "error: cannot read addons/metrics-server"},
		{"addons/unused", "gone", "app: {}", "a"},
		{"addons/inline", "gone", "inline: {manifests: [shared]}", "b"},
		{"addons/app/resources/.#a.yaml", "gone", "app: {}", "a"},
		{"addons/app/resources/more", "../../../shared", "app: {}", "a b"},
		{"addons/app/resources", "../../shared", "app: {}", "b"},
		{"addons/app/resources/self", ".", "app: {}", "a"},
		{"addons/app/resources/up", "..", "app: {}", "a"},
	} {
		t.Run(c.link+" to "+c.target, func(t *testing.T) {
			project := defined("", "description: An app")
			project["cluster.yml"], project["shared/b.yaml"] = "addon_paths: [addons]\naddons: {"+c.entry+"}", configMap("b")
			fsys := project.fs()
			for name := range fsys {
				if strings.HasPrefix(name, c.link+"/") {
					delete(fsys, name)
				}
			}
			fsys[c.link] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(c.target)}
			dir := t.TempDir()
			if err := os.CopyFS(dir, fsys); err != nil {
				t.Fatal(err)
			}
			project.expectLoaded(t, source.Files{FS: os.DirFS(dir)}, c.want)
			t.Chdir(dir)
			project.expectLoaded(t, source.Files{}, c.want)
		})
	}
}

// lockedFS denies access to one path and everything below it, as file modes can't when the tests run as root.
type lockedFS struct {
	fs.FS
	locked string
}

func (l lockedFS) Open(name string) (fs.File, error) {
	if strings.HasPrefix(name+"/", l.locked+"/") {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return l.FS.Open(name)
}

func TestUnreadablePartOfAnAddonIsAnError(t *testing.T) {
	project := defined("objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}]", "description: An app")
	project["addons/app/resources/more/b.yaml"], project["addons/app/patches.yml.tmpl"] = configMap("b"), "[]"
	for _, locked := range []string{"", "/addon.yml", "/patches.yml.tmpl", "/resources", "/resources/a.yaml", "/resources/more"} {
		t.Run("app"+locked, func(t *testing.T) {
			project.expectLoaded(t, source.Files{FS: lockedFS{project.fs(), "addons/app" + locked}}, "error: permission denied")
		})
	}
}
