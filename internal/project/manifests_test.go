package project

import (
	"strings"
	"testing"
	"testing/fstest"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/source"
)

func TestManifestsReadsEverySource(t *testing.T) {
	files := source.Files{FS: fstest.MapFS{
		"dir/a.yml": file(configMap("a")), "dir/deep/b.yml": file(configMap("b")),
		"overlay/kustomization.yaml": file("{resources: [c.yml], namePrefix: built-}"), "overlay/c.yml": file(configMap("c")),
	}}
	for _, c := range []struct {
		name      string
		manifests Manifests
		objects   string
		errors    []string
	}{
		{"no source", Manifests{}, "", []string{"there are no manifests to apply"}},
		{"a folder", Manifests{Paths: []string{"dir"}}, "a", nil},
		{"a folder, recursively", Manifests{Paths: []string{"dir"}, Recursive: true}, "a b", nil},
		{"all sources, in order", Manifests{Paths: []string{config.Stdin, "dir/*.yml"}, Stdin: strings.NewReader(configMap("piped")), YAML: []byte(configMap("text")), Kustomize: "overlay"},
			"piped a text built-c", nil},
		{"with no standard input, a dash is a file", Manifests{Paths: []string{config.Stdin}}, "", []string{"-"}},
		{"each problem names its source", Manifests{Paths: []string{config.Stdin, "missing.yml"}, Stdin: strings.NewReader("{"), YAML: []byte("{"), Kustomize: "nowhere"},
			"", []string{"(standard input)", "missing.yml", "(YAML)", "nowhere"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.manifests.Files = files
			objects, err := c.manifests.Read(t.Context(), offline(Choice{}).Cache, offline(Choice{}).Secrets)
			if c.errors == nil {
				expectError(t, err, "")
			}
			for _, text := range c.errors {
				expectError(t, err, text)
			}
			var names []string
			for _, o := range objects {
				names = append(names, o.GetName())
			}
			if got := strings.Join(names, " "); got != c.objects {
				t.Errorf("got %q, want %q", got, c.objects)
			}
		})
	}
}
