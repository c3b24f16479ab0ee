package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/bootstrap/internal/source"
)

func TestAliasesInAChartsOwnFilesAreLimited(t *testing.T) {
	const metadata = "apiVersion: v2\nname: web\nversion: 1.0.0\n"
	excessive := "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 65) + "]\n"
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	inner := fstest.MapFS{"web/Chart.yaml": {Data: []byte(metadata)}, "web/values.yaml": {Data: []byte(excessive)}}
	if err := errors.Join(archive.AddFS(inner), archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ path, file, text string }{
		{"web", "web/values.yaml", excessive},
		{"web", "web/Chart.yaml", metadata + excessive},
		{"web", "web/charts/part/values.yaml", excessive},
		{"web", "web/charts/part.tgz", packed.String()},
		{"web.tgz", "web.tgz", packed.String()},
	} {
		files := fstest.MapFS{"web/Chart.yaml": {Data: []byte(metadata)}}
		files[c.file] = &fstest.MapFile{Data: []byte(c.text)}
		if _, err := Load(t.Context(), source.Files{FS: files}, nil, Location{Path: c.path}); err == nil || !strings.Contains(err.Error(), "aliases expand to more than 64 MiB") {
			t.Errorf("%s: got %.200v", c.file, err)
		}
	}
}

func TestPipeInAChartFolderIsRefused(t *testing.T) {
	for _, name := range []string{".helmignore", "templates/a.yaml"} {
		files := fstest.MapFS{
			"web/Chart.yaml": {Data: []byte("{apiVersion: v2, name: web, version: 1.0.0}")},
			"web/" + name:    {Mode: fs.ModeNamedPipe, Data: []byte(".helmignore")},
		}
		if _, err := Load(t.Context(), source.Files{FS: files}, nil, Location{Path: "web"}); err == nil || !strings.Contains(err.Error(), "regular file") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
