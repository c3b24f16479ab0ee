package addon

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/source"
)

// everyKindOfPath names a file in each way that a cluster.yml or an addon folder can.
var everyKindOfPath = tree{
	"cluster.yml": `
addon_paths: [addons]
addons:
  app: {}
  inline:
    manifests: [one.yaml, folder, 'glob/*.yaml']
    kustomize: [overlay]
    chart: {path: charts/web}
    values_files: [values.yaml]
    patches: [{target: {name: one}, path: patch.yaml}]
`,
	"one.yaml":                    configMap("one"),
	"folder/deep/a.yaml":          configMap("folder"),
	"glob/a.yaml":                 configMap("glob"),
	"overlay/kustomization.yaml":  "resources: [a.yaml]",
	"overlay/a.yaml":              configMap("overlay"),
	"values.yaml":                 "name: values",
	"patch.yaml":                  "data: {k: v}",
	"charts/web/Chart.yaml":       chartYAML("web") + "dependencies: [{name: db, version: 1.0.0, repository: 'file://../db'}]",
	"charts/web/.helmignore":      "*.bak",
	"charts/web/templates/a.yaml": configMap("{{ .Values.name }}"),
	"charts/web/templates/a.bak":  configMap("ignored"),
	"charts/db/Chart.yaml":        chartYAML("db"),
	"charts/db/templates/a.yaml":  configMap("{{ .Release.Name }}-db"),

	"addons/app/addon.yml":             "{manifests: [../../one.yaml], kustomize: [../../overlay], chart: {path: ../../charts/web}}",
	"addons/app/resources/a.yaml":      configMap("plain"),
	"addons/app/resources/b.yaml.tmpl": configMap("{{ .Name }}"),
	"addons/app/values.yml.tmpl":       "name: '{{ .Name }}-values'",
	"addons/app/patches.yml.tmpl":      "- {target: {name: plain}, path: own-patch.yaml}",
	"addons/app/own-patch.yaml":        "data: {k: own}",
}

func TestProjectInAnFSRendersAsOnDisk(t *testing.T) {
	t.Chdir(t.TempDir())
	stacks, err := everyKindOfPath.render(t)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := names(stacks[0])+"; "+names(stacks[1]), "plain one overlay app app-db app-values; one folder glob overlay inline-db values"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if err := os.CopyFS(".", everyKindOfPath.fs()); err != nil {
		t.Fatal(err)
	}
	addons, err := everyKindOfPath.loadFrom(t, source.Files{})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := snapshot(stacks, nil), snapshot(Render(t.Context(), addons, OfflineContext())); got != want {
		t.Errorf("in an FS: %s\non disk: %s", got, want)
	}
}

func TestPathThatLeavesTheFSIsRefusedAtItsLine(t *testing.T) {
	for _, line := range []string{
		"addons: {app: {manifests: [../a.yaml]}}",
		"addons: {app: {manifests: [/a.yaml]}}",
		"addons: {app: {kustomize: [../a]}}",
		"addons: {app: {chart: {path: ../a}}}",
		"addons: {app: {chart: {path: web}, values_files: [../a.yaml]}}",
		"addons: {app: {manifests: [a.yaml], patches: [{path: ../a.yaml}]}}",
		"{addon_paths: [../a], addons: {app: {manifests: [a.yaml]}}}",
	} {
		_, err := tree{"cluster.yml": "\n" + line, "a.yaml": configMap("a"), "web/Chart.yaml": chartYAML("web")}.render(t)
		if err == nil || !strings.HasPrefix(err.Error(), "cluster.yml:2: ") || !strings.HasSuffix(err.Error(), source.ErrOutsideFS.Error()) {
			t.Errorf("%s gives %v", line, err)
		}
	}
}

func TestFaultyEntryIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"addons: {flanel: {}}":                                  `did you mean "flannel"`,
		"addons: {app: {manifest: [a.yaml]}}":                   `did you mean "manifests"`,
		"addons: {app: {manifests: [a.yaml], values: {a: 1}}}":  "has values, but no chart",
		"{network: {provider: traefik}, addons: {traefik: {}}}": `names "traefik", which is not a CNI`,
	} {
		tree{"cluster.yml": text, "a.yaml": configMap("a")}.expect(t, names, "error: "+want)
	}
}

func TestValidAddonsLoadBesideAFaultyOne(t *testing.T) {
	project := tree{"cluster.yml": "addons: {good: {manifests: [a.yaml]}, bad: {}, disabled: {enabled: false}}", "a.yaml": configMap("a")}
	addons, err := project.loadFrom(t, source.Files{FS: project.fs()})
	if _, isUndefined := errors.AsType[UndefinedError](err); !isUndefined || strings.Contains(err.Error(), "disabled") {
		t.Errorf("got error %v", err)
	}
	if len(addons) != 1 || addons[0].Name() != "good" {
		t.Errorf("loaded %v", addons)
	}
}

func TestUsersDefinitionHidesABuiltInOne(t *testing.T) {
	project := tree{"cluster.yml": "{addon_paths: [own, own], addons: {flannel: {}}}", "own/flannel/addon.yml": "description: mine", "own/notes/a.txt": ""}
	catalog, err := definition.NewCatalog(source.Files{FS: project.fs()}, project.config(t))
	if err != nil {
		t.Fatal(err)
	}
	if d, err := catalog.Definition("flannel"); err != nil || d.BuiltIn || d.Description != "mine" || d.Dir != "own/flannel" {
		t.Errorf("got %+v, with error %v", d, err)
	}
	if all := catalog.Names(); !slices.Contains(all, "calico") || slices.Contains(all, "notes") {
		t.Errorf("the catalog has %v", all)
	}
}

func TestFaultyAddonPathsAreRefused(t *testing.T) {
	for paths, want := range map[string]string{
		"absent": "addon_paths: cannot read absent",
		"a/app":  "a/app is itself an addon; name the folder that holds it",
		"a, b":   `addon "app" is defined twice: in a/app and in b/app`,
	} {
		tree{"cluster.yml": "{addon_paths: [" + paths + "], addons: {app: {}}}", "a/app/addon.yml": "version: v1", "b/app/addon.yml": "version: v1"}.expect(t, names, "error: "+want)
	}
}
