package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/e2e/testcluster/programs"
)

var charts = flag.String("charts", "", "a folder of charts, as folders or archives, each with an optional NAME.values.yaml")

// helm runs the real program in the test's folder, which is its home too.
func (e *env) helm(args ...string) *process {
	e.t.Helper()
	program, err := programs.FindHelm(e.t.Context())
	must(e.t, err)
	p := e.prepare(args...)
	p.cmd.Path = program
	return p.launch().expect(0)
}

// chart writes the folder chart/ with one file of templates, and a config that installs it as the addon app.
func (e *env) chart(keys string, templates ...string) {
	e.t.Helper()
	e.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.2.3}")
	e.write("chart/templates/all.yaml", templates...)
	e.config("app: {namespace: $N, chart: {path: chart}, " + keys + "}")
}

// expectSameAsHelm compares `bootstrap render` with `helm template`, and returns the number of objects.
func (e *env) expectSameAsHelm(addon string, helmArgs ...string) int {
	e.t.Helper()
	const version = "1.34.3"
	ours := e.objectsIn(e.run("render", "--kube-version", version).expect(0))
	// Helm leaves out the kinds that the run adds, unless it is told of them.
	for _, o := range ours {
		versions, _, _ := unstructured.NestedSlice(o, "spec", "versions")
		for _, v := range versions {
			group, _, _ := unstructured.NestedString(o, "spec", "group")
			kind, _, _ := unstructured.NestedString(o, "spec", "names", "kind")
			served := fmt.Sprint(group, "/", v.(map[string]any)["name"])
			helmArgs = append(helmArgs, "--api-versions", served+","+served+"/"+kind)
		}
	}
	helmArgs = append([]string{"template", addon, "--namespace", "$N", "--include-crds", "--skip-tests", "--kube-version", version}, helmArgs...)
	theirs, again := e.objectsIn(e.helm(helmArgs...)), e.objectsIn(e.helm(helmArgs...))
	if theirs["Namespace//"+e.id] == nil {
		delete(ours, "Namespace//"+e.id)
	}
	for key := range theirs {
		maskRandom(ours[key], theirs[key], again[key])
	}
	if diff := cmp.Diff(theirs, ours); diff != "" || len(ours) == 0 {
		e.t.Fatalf("helm template (-) and bootstrap render (+) differ:\n%s", diff)
	}
	return len(ours)
}

// objectsIn keys objects by kind, namespace and name, with the release's namespace left out.
func (e *env) objectsIn(p *process) map[string]map[string]any {
	e.t.Helper()
	objects := map[string]map[string]any{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(p.stdout.String())); ; {
		o := &unstructured.Unstructured{}
		if err := decoder.Decode(&o.Object); errors.Is(err, io.EOF) {
			return objects
		} else if must(e.t, err); o.Object == nil {
			continue
		}
		if o.GetNamespace() == e.id || o.GetNamespace() == "" {
			unstructured.RemoveNestedField(o.Object, "metadata", "namespace")
		}
		objects[o.GetKind()+"/"+o.GetNamespace()+"/"+o.GetName()] = o.Object
	}
}

// maskRandom blanks, in ours and theirs, each text on which Helm disagrees with itself.
func maskRandom(ours, theirs, again any) {
	switch theirs := theirs.(type) {
	case map[string]any:
		ours, _ := ours.(map[string]any)
		again, _ := again.(map[string]any)
		for key, value := range theirs {
			if text, isText := value.(string); isText && text != again[key] && ours[key] != nil {
				ours[key], theirs[key] = "random", "random"
			}
			maskRandom(ours[key], value, again[key])
		}
	case []any:
		ours, _ := ours.([]any)
		again, _ := again.([]any)
		for i := range min(len(ours), len(theirs), len(again)) {
			maskRandom(ours[i], theirs[i], again[i])
		}
	}
}

func TestChartRendersAsHelmDoes(t *testing.T) {
	e := newEnv(t)
	e.chart("values_files: [first.yaml, {path: flux.yaml, key: spec.values}], values: {big: 10000000, gone: null, deep: {c: inline}, extra: {enabled: false}}",
		configMap("main", `all: '{{ toJson .Values }}', big: "{{ .Values.big }}", release: '{{ toJson .Release }}', file: '{{ .Files.Get "note.txt" | trim }}'`),
		configMap("elsewhere, namespace: kube-public", `kube: "{{ .Capabilities.KubeVersion }}", widgets: '{{ .Capabilities.APIVersions.Has "$N.test/v1/Widget" }}'`),
		object("v1", "Secret", "random", `stringData: {password: "{{ randAlphaNum 20 }}"}`),
		job("migrate, annotations: {helm.sh/hook: pre-upgrade}", "migrate", ""),
		pod("probe, annotations: {helm.sh/hook: test}", "probe", ""))
	e.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.2.3, dependencies: "+
		"[{name: part, version: 1.0.0, alias: db, import-values: [shared]}, {name: part, version: 1.0.0, alias: extra, condition: extra.enabled}]}")
	e.write("chart/values.yaml", "{gone: default, deep: {a: default, b: default, c: default}, global: {zone: north}}")
	e.write("chart/note.txt", "a file")
	e.write("chart/templates/lax.yaml", "# Helm takes this separator.\n---apiVersion: v1\nkind: ConfigMap\nmetadata: {name: lax}")
	e.write("chart/charts/part/Chart.yaml", "{apiVersion: v2, name: part, version: 1.0.0}")
	e.write("chart/charts/part/values.yaml", "{exports: {shared: {imported: true}}}")
	e.write("chart/charts/part/templates/map.yaml", configMap(`"{{ .Chart.Name }}"`, `zone: "{{ .Values.global.zone }}"`))
	e.write("chart/charts/part/crds/widget.yaml", crd("Widget", "widgets", "Namespaced"))
	e.write("first.yaml", "{deep: {b: first, c: first}}")
	e.write("flux.yaml", "{kind: HelmRepository}", "{kind: HelmRelease, spec: {values: {deep: {b: flux}}}}")
	e.write("rest.yaml", "{big: 10000000, gone: null, deep: {b: flux, c: inline}, extra: {enabled: false}}")
	if count := e.expectSameAsHelm("app", "chart", "-f", "first.yaml", "-f", "rest.yaml"); count != 7 {
		t.Fatalf("%d objects, want 7", count)
	}
}

func TestAdoptingAHelmReleaseIsAnUpgrade(t *testing.T) {
	e := newEnv(t)
	templates := []string{configMap("settings", `install: "{{ .Release.IsInstall }}"`),
		object("v1", "Secret", "password, annotations: {helm.sh/hook: pre-install}", `stringData: {value: "{{ randAlphaNum 20 }}"}`)}
	e.chart("", templates...)
	e.helm("install", "app", "chart", "--namespace", "$N", "--create-namespace")
	password := e.get(inNamespace(secrets, "password")).GetUID()
	e.run("up").expect(1, "it belongs to Helm (app)")
	e.up("--adopt").expect(0, "adopted from Helm", "Helm's record of the release app is still there", "kubectl delete secret -n $N -l owner=helm,name=app")
	e.expectField(inNamespace(configMaps, "settings"), "false", "data", "install")
	e.expectSettled()
	if e.get(inNamespace(secrets, "password")).GetUID() != password {
		t.Fatal("the install hook replaced the password")
	}
}

// TestPublicCharts needs -charts, as they are not part of the project.
func TestPublicCharts(t *testing.T) {
	if *charts == "" {
		t.Skip("needs -charts; see `make charts`")
	}
	entries, err := os.ReadDir(*charts)
	must(t, err)
	for _, entry := range entries {
		name, isArchive := strings.CutSuffix(entry.Name(), ".tgz")
		if !isArchive && !entry.IsDir() {
			continue
		}
		t.Run(name, func(t *testing.T) {
			e := envOn(t, startCluster(t, testcluster.Options{Nodes: []testcluster.Node{{Name: "one"}, {Name: "two"}}}))
			path := filepath.Join(*charts, entry.Name())
			values, _ := os.ReadFile(filepath.Join(*charts, name+".values.yaml"))
			e.write("values.yaml", string(values))
			config := fmt.Sprintf("release: {namespace: $N, chart: {path: %q}, values_files: [values.yaml]", path)
			e.config(config + "}")
			t.Logf("%d objects, the same as Helm's", e.expectSameAsHelm("release", path, "-f", "values.yaml"))

			up := e.up("--no-wait")
			t.Log(strings.SplitN(up.stdout.String(), "\n", 2)[0])
			if advice := regexp.MustCompile("`(create_only: .*?)`").FindStringSubmatch(up.output()); advice != nil {
				t.Log("following the warning:", advice[1])
				e.config(config + ", " + advice[1] + "}")
			}
			e.expectSettled("--no-wait")
		})
	}
}
