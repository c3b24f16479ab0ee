package addon

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/source"
)

func TestOnlyTheAbsenceOfAnOptionalValuesFileIsExcused(t *testing.T) {
	t.Chdir(t.TempDir())
	files := tree{"web/Chart.yaml": chartYAML("web"), "web/templates/a.yaml": configMap("{{ .Values.name | default `unset` }}"), "there.yaml": "name: set", "broken.yaml": "a: ["}
	if err := errors.Join(os.CopyFS(".", files.fs()), os.Symlink("nowhere", "link")); err != nil {
		t.Fatal(err)
	}
	for entry, want := range map[string]string{
		"path: there.yaml, optional: true":         "renders set",
		"path: absent.yaml, optional: true":        "renders unset",
		"path: absent/deep/a.yaml, optional: true": "renders unset",
		"path: absent.yaml, optional: false":       "cluster.yml:1: cannot read absent.yaml",
		"path: broken.yaml, optional: true":        "invalid YAML",
		"path: there.yaml, key: a, optional: true": "must have one mapping under a",
		"path: web, optional: true":                "cannot read web",
		"path: link, optional: true":               "cannot read link",
		"path: link/a.yaml, optional: true":        "cannot read link/a.yaml",
	} {
		for _, where := range []source.Files{{}, {FS: os.DirFS(".")}} {
			addons, err := tree{"cluster.yml": "addons: {app: {chart: {path: web}, values_files: [{" + entry + "}]}}"}.loadFrom(t, where)
			stacks, renderErr := Render(t.Context(), addons, OfflineContext())
			got := fmt.Sprint(err, renderErr)
			if len(stacks) > 0 {
				got = "renders " + names(stacks[0])
			}
			if !strings.Contains(got, want) {
				t.Errorf("%s: got %s, want %s", entry, got, want)
			}
		}
	}
}

func TestAValuesFileAtAURLCannotBeOptional(t *testing.T) {
	const text = "addons: {app: {chart: {path: web}, values_files: [{path: 'https://a.test/a.yaml', optional: true}]}}"
	if _, err := config.Parse("cluster.yml", []byte(text), os.LookupEnv); !strings.Contains(fmt.Sprint(err), "cluster.yml:1: only a local file can be optional") {
		t.Errorf("got %v", err)
	}
}
