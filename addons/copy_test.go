package addons_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"
	"testing/fstest"

	"example.com/bootstrap/addons"
)

func definition(t *testing.T, addon string) map[string]any {
	t.Helper()
	return parseFile(t, addons.FS, addon+"/addon.yml")
}

// lightCopy returns the line of cluster.yml that puts light copies in the place of these addons.
func lightCopy(t *testing.T, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, addon := range names {
		if err := os.CopyFS(dir, lightFiles(t, addon)); err != nil {
			t.Fatal(err)
		}
	}
	return fmt.Sprintf("addon_paths: [%q]\n", dir)
}

// lightFiles has no CRDs, which are slow to read, and an outline in place of what the addon would download.
func lightFiles(t *testing.T, addon string) fs.FS {
	t.Helper()
	files := fstest.MapFS{}
	err := fs.WalkDir(addons.FS, addon, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Base(path.Dir(name)) == "crds" {
			return err
		}
		data, err := addons.FS.ReadFile(name)
		files[name] = &fstest.MapFile{Data: data}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if d := definition(t, addon); d["manifests"] != nil {
		delete(d, "manifests")
		files[addon+"/addon.yml"].Data = toJSON(t, d)
		files[addon+"/resources/outline.yml"] = &fstest.MapFile{Data: []byte(readFile(t, filepath.Join("testdata", "outlines", addon+".yml")))}
	}
	return files
}

func toJSON(t *testing.T, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
