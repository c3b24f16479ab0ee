package chart

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"testing/fstest"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	helmchart "helm.sh/helm/v4/pkg/chart/v2/util"

	"example.com/bootstrap/internal/source"
)

func chartTree() fstest.MapFS {
	fsys := mapFS(map[string]string{
		"app/Chart.yaml":           "\uFEFF{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, repository: 'file://../db'}]}",
		"app/.helmignore":          "*.bak\nnotes/\n/top.txt\n",
		"app/top.txt":              "ignored",
		"app/notes/todo.txt":       "ignored",
		"app/files/top.txt":        "kept",
		"app/templates/a.yaml":     "kept",
		"app/templates/a.yaml.bak": "ignored",
		"app/templates/.swap":      "ignored",
		"db/Chart.yaml":            "{apiVersion: v2, name: db, version: 1.0.0}",
		"shared/b.txt":             "kept",
	})
	fsys["app/linked"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../shared")}
	fsys["app/files/b.txt"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../../shared/b.txt")}
	return fsys
}

func onDisk(t *testing.T, fsys fs.FS) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, fsys); err != nil {
		t.Fatal(err)
	}
	return dir
}

func rawFiles(c *helm.Chart) (files []string) {
	for _, file := range c.Raw {
		files = append(files, file.Name+": "+string(file.Data))
	}
	return files
}

func TestFolderLoadsAsInHelmButLinksAreNotLogged(t *testing.T) {
	logged, dir := captureLog(t), filepath.Join(onDisk(t, chartTree()), "app")
	want, err := loader.LoadDir(dir)
	if err != nil || len(want.Raw) != 6 || logged.Len() == 0 {
		t.Fatalf("Helm loads %q with error %v, and logs %q", rawFiles(want), err, logged)
	}
	logged.Reset()
	for path, files := range map[string]source.Files{dir: {}, "app": {FS: chartTree()}} {
		got, err := loadFolder(files, path)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(rawFiles(got), rawFiles(want)) {
			t.Errorf("%s has %q, want %q", path, rawFiles(got), rawFiles(want))
		}
	}
	if logged.Len() > 0 {
		t.Errorf("logged:\n%s", logged)
	}
}

func TestFaultyFolderFailsInHelmsWords(t *testing.T) {
	captureLog(t)
	for name, file := range map[string]*fstest.MapFile{
		"app/broken":      {Mode: fs.ModeSymlink, Data: []byte("nowhere")},
		"app/.helmignore": {Data: []byte("**/a")},
		"app/Chart.yaml":  {Data: []byte("name: app")},
	} {
		fsys := chartTree()
		fsys[name] = file
		dir := filepath.Join(onDisk(t, fsys), "app")
		_, want := loader.LoadDir(dir)
		if _, got := loadFolder(source.Files{}, dir); got == nil || want == nil || got.Error() != want.Error() {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestChartHasTheSameDigestInAnFSAsOnDisk(t *testing.T) {
	fsys := chartTree()
	dir := onDisk(t, fsys)
	db, err := loader.LoadDir(filepath.Join(dir, "db"))
	if err != nil {
		t.Fatal(err)
	}
	packaged, err := helmchart.Save(db, dir)
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(packaged)
	if err != nil {
		t.Fatal(err)
	}
	fsys["db-1.0.0.tgz"] = &fstest.MapFile{Data: data}
	for path, charts := range map[string]int{"app": 2, "db-1.0.0.tgz": 1} {
		want, diskErr := Load(t.Context(), source.Files{}, nil, Location{Path: filepath.Join(dir, path)})
		got, err := Load(t.Context(), source.Files{FS: fsys}, nil, Location{Path: path})
		if err := errors.Join(diskErr, err); err != nil {
			t.Fatal(err)
		}
		if got.Digest != want.Digest || len(withSubcharts(got.loaded)) != charts {
			t.Errorf("%s has digest %s and %d charts, want %s and %d", path, got.Digest, len(withSubcharts(got.loaded)), want.Digest, charts)
		}
	}
}

func TestSubchartOutsideTheFSIsRefused(t *testing.T) {
	fsys := chartTree()
	delete(fsys, "app/linked")
	delete(fsys, "app/files/b.txt")
	t.Chdir(filepath.Join(onDisk(t, fsys), "app"))
	if _, err := Load(t.Context(), source.Files{FS: os.DirFS(".")}, nil, Location{Path: "."}); !errors.Is(err, source.ErrOutsideFS) {
		t.Errorf("got %v", err)
	}
}
