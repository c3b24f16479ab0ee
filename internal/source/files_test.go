package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/bootstrap/internal/manifest"
)

func configMap(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}"
}

// mapFS makes a tree of files. A text of the form "-> TARGET" makes a symbolic link.
func mapFS(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return fsys
}

// chdirToCopy makes a copy of fsys on the disk the working directory.
func chdirToCopy(t *testing.T, fsys fs.FS) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", fsys); err != nil {
		t.Fatal(err)
	}
}

// onDiskAndInFS runs a test on the same tree in both places. For the FS, the working directory is empty.
func onDiskAndInFS(t *testing.T, tree map[string]string, test func(*testing.T, Files)) {
	t.Run("disk", func(t *testing.T) {
		chdirToCopy(t, mapFS(tree))
		test(t, Files{})
	})
	t.Run("FS", func(t *testing.T) {
		t.Chdir(t.TempDir())
		test(t, Files{FS: mapFS(tree)})
	})
}

// namesOrError gives the names of the objects, or the error.
func namesOrError(objects []*manifest.Object, err error) string {
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, o := range objects {
		names = append(names, o.GetName())
	}
	return strings.Join(names, " ")
}

func TestManifestsAreFoundInFilesFoldersAndGlobs(t *testing.T) {
	tree := map[string]string{
		"app/a.yaml":       configMap("a"),
		"app/b.YML":        configMap("b"),
		"app/c.json":       `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}`,
		"app/notes.txt":    configMap("notes"),
		"app/.hidden.yaml": configMap("hidden"),
		"app/.git/x.yaml":  configMap("git"),
		"app/deep/d.yaml":  configMap("d"),
		"app/deep/loop":    "-> ..",
		"app/linked":       "-> ../other",
		"other/e.yaml":     configMap("e"),
		"odd[1].yaml":      configMap("odd"),
		"empty.yaml":       "# nothing",
		"docs/readme.md":   "text",
	}
	onDiskAndInFS(t, tree, func(t *testing.T, files Files) {
		for _, c := range []struct {
			path      string
			recursive bool
			want      string
		}{
			{"app", false, "a b c"},
			{"./app/", true, "a b c d e"},
			{"app/notes.txt", false, "notes"},
			{"app/../other", false, "e"},
			{"app/linked/e.yaml", false, "e"},
			{"app/*.yaml", false, "a"},
			{"app/.*.yaml", false, "hidden"},
			{"*/e.yaml", false, "e"},
			{"oth*", false, "e"},
			{"odd[1].yaml", false, "odd"},
			{"app/**/*.yaml", false, "app/**/*.yaml: ** is not supported; name the folder instead"},
			{"app/*.toml", false, "no file matches app/*.toml"},
			{"app/[", false, "app/[: syntax error in pattern"},
			{"docs", true, "docs has no .yaml, .yml or .json file"},
			{"empty.yaml", false, "empty.yaml holds no object"},
		} {
			if got := namesOrError(files.Manifests(c.path, c.recursive)); got != c.want {
				t.Errorf("%s: got %q, want %q", c.path, got, c.want)
			}
		}
		if _, err := files.Manifests("absent.yaml", false); !errors.Is(err, fs.ErrNotExist) || strings.Count(err.Error(), "absent.yaml") != 1 {
			t.Errorf("a missing file gives %v", err)
		}
	})
}

func TestPathThatLeavesTheFSIsRefused(t *testing.T) {
	chdirToCopy(t, mapFS(map[string]string{"outside.yaml": configMap("outside"), "root/link.yaml": "-> ../outside.yaml"}))
	absolute, _ := filepath.Abs("outside.yaml")
	if err := os.Symlink(absolute, "root/absolute.yaml"); err != nil {
		t.Fatal(err)
	}
	files := Files{FS: os.DirFS("root")}
	for _, path := range []string{"../outside.yaml", "a/../../outside.yaml", "..", "../*.yaml", absolute, absolute + "*", "link.yaml", "absolute.yaml", "."} {
		if _, err := files.Manifests(path, true); !errors.Is(err, ErrOutsideFS) {
			t.Errorf("%s gives %v", path, err)
		}
	}
	if _, err := files.ReadFile("outside.yaml"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a file of the working directory gives %v", err)
	}
}

func TestLinkToItselfIsAnError(t *testing.T) {
	onDiskAndInFS(t, map[string]string{"a.yaml": "-> a.yaml"}, func(t *testing.T, files Files) {
		if _, err := files.ReadFile("a.yaml"); err == nil || !strings.Contains(err.Error(), "too many levels of symbolic links") {
			t.Errorf("got %v", err)
		}
	})
}

func TestFileMayHaveMaxFileSizeAndNoMore(t *testing.T) {
	data := make([]byte, MaxFileSize+1)
	files := Files{FS: fstest.MapFS{"fits": {Data: data[1:]}, "large": {Data: data}}}
	if read, err := files.ReadFile("fits"); len(read) != MaxFileSize {
		t.Errorf("read %d bytes, with error %v", len(read), err)
	}
	if _, err := files.ReadFile("large"); err == nil || err.Error() != "large is larger than the limit of 64 MiB" {
		t.Errorf("got %v", err)
	}
}

func TestStreamMustHoldAnObject(t *testing.T) {
	for text, want := range map[string]string{configMap("a") + "\n---\n" + configMap("b"): "a b", "---\n": "input holds no object"} {
		if got := namesOrError(Files{}.Stream("input", strings.NewReader(text))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
