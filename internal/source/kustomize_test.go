package source

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
)

func newCache(t *testing.T) *download.Cache {
	return &download.Cache{Dir: t.TempDir(), Info: func(string) {}, Warn: func(string) {}}
}

func serve(t *testing.T, files map[string]string) *httptest.Server {
	server := httptest.NewServer(http.FileServerFS(mapFS(files)))
	t.Cleanup(server.Close)
	return server
}

// stderrOf returns what run writes to os.Stderr.
func stderrOf(t *testing.T, run func()) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	previous := os.Stderr
	os.Stderr = file
	defer func() { os.Stderr = previous }()
	run()
	written, err := os.ReadFile(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(written)
}

func TestKustomizationIsBuiltFromItsOwnFiles(t *testing.T) {
	tree := map[string]string{
		"base/kustomization.yaml":    "resources: [a.yaml]",
		"base/a.yaml":                configMap("a"),
		"prod/kustomization.yml":     "{namePrefix: prod-, resources: [../base], configMapGenerator: [{name: b, files: [b.txt], options: {disableNameSuffixHash: true}}]}",
		"prod/b.txt":                 "text",
		"kustomization.yaml":         "resources: [prod]",
		"reaches/kustomization.yaml": "resources: [../base/a.yaml]",
		"lacks/kustomization.yaml":   "resources: [absent.yaml]",
		"none/a.yaml":                configMap("a"),
	}
	onDiskAndInFS(t, tree, func(t *testing.T, files Files) {
		for dir, want := range map[string]string{
			"prod": "prod-a prod-b", ".": "prod-a prod-b",
			"reaches": "is not in or below", "lacks": "absent.yaml", "none": "unable to find one of", "absent": "kustomize absent: ",
		} {
			if got := namesOrError(files.Kustomize(t.Context(), newCache(t), dir)); !strings.Contains(got, want) || strings.Contains(got, "(embedded)") {
				t.Errorf("%s: got %q, want %q", dir, got, want)
			}
		}
	})
}

func TestKustomizationInAnFSCannotReachTheDisk(t *testing.T) {
	chdirToCopy(t, mapFS(map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("a")}))
	disk, _ := os.Getwd()
	files := Files{FS: mapFS(map[string]string{
		"folder/kustomization.yaml": "resources: [../.." + disk + "]",
		"file/kustomization.yaml":   "resources: [" + disk + "/a.yaml]",
	})}
	for _, dir := range []string{"folder", "file", disk, ".."} {
		if got := namesOrError(files.Kustomize(t.Context(), newCache(t), dir)); !strings.Contains(got, ErrOutsideFS.Error()) {
			t.Errorf("%s: got %q", dir, got)
		}
	}
}

func TestRemoteFilesOfAKustomizationGoThroughTheCache(t *testing.T) {
	server := serve(t, map[string]string{"a.yaml": configMap("a"), "motd.txt": "hello"})
	tree := map[string]string{"app/kustomization.yaml": "resources: ['" + server.URL + "/a.yaml']\n" +
		"configMapGenerator: [{name: b, files: ['" + server.URL + "/motd.txt', 'key=" + server.URL + "/motd.txt']}]"}
	cache := newCache(t)
	test := func(t *testing.T, files Files) {
		objects, err := files.Kustomize(t.Context(), cache, "app")
		if err != nil || len(objects) != 2 {
			t.Fatal(namesOrError(objects, err))
		}
		if got := manifest.Map(objects[1].Object, "data"); !reflect.DeepEqual(got, map[string]any{"motd.txt": "hello", "key": "hello"}) {
			t.Errorf("generated %v", got)
		}
	}
	onDiskAndInFS(t, tree, test)
	server.Close()
	cache.Offline = true
	onDiskAndInFS(t, tree, test)
}

func TestFailedDownloadIsReportedInPlaceOfAMissingKustomization(t *testing.T) {
	address := serve(t, nil).URL + "/a.yaml"
	onDiskAndInFS(t, map[string]string{"app/kustomization.yaml": "resources: ['" + address + "']"}, func(t *testing.T, files Files) {
		want := "kustomize app: cannot download " + address + ": the server answers 404 Not Found"
		if got := namesOrError(files.Kustomize(t.Context(), newCache(t), "app")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestGitBaseIsClonedUnlessOffline(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil || testing.Short() {
		t.Skip("runs git")
	}
	chdirToCopy(t, mapFS(map[string]string{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("a")}))
	for _, command := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -m base"} {
		if out, err := exec.CommandContext(t.Context(), "git", strings.Fields(command)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", command, err, out)
		}
	}
	repo, _ := os.Getwd()
	onDiskAndInFS(t, map[string]string{"app/kustomization.yaml": "resources: ['file://" + repo + "?submodules=false']"}, func(t *testing.T, files Files) {
		cache := newCache(t)
		if got := namesOrError(files.Kustomize(t.Context(), cache, "app")); got != "a" {
			t.Errorf("got %q", got)
		}
		cache.Offline = true
		if got := namesOrError(files.Kustomize(t.Context(), cache, "app")); !strings.Contains(got, "is a git repository, which can't be cached") {
			t.Errorf("offline, got %q", got)
		}
	})
}

func TestRenamedFieldsBuildAsInKustomizeWithoutAWarning(t *testing.T) {
	chdirToCopy(t, mapFS(map[string]string{
		"kustomization.yaml": "bases: [base] # old\nresources: [b.yaml]\nimages: [{name: app, newName: mirror/app}]\nimageTags: [{name: mirror/app, newTag: '1.10'}]\n" +
			"configMapGenerator: [{name: text, files: [own=kustomization.yaml, base/kustomization.yaml]}]",
		"b.yaml":                  "{apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: app, image: app}]}}",
		"base/kustomization.yaml": "bases: [a.yaml]",
		"base/a.yaml":             configMap("a"),
	}))
	var want, got []byte
	warned := stderrOf(t, func() {
		options := krusty.MakeDefaultOptions()
		options.Reorder = krusty.ReorderOptionUnspecified
		resources, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), ".")
		if err != nil {
			t.Fatal(err)
		}
		want, _ = resources.AsYaml()
	})
	if !strings.Contains(warned, "'bases'") || !strings.Contains(warned, "'imageTags'") {
		t.Fatalf("kustomize itself prints %q", warned)
	}
	var err error
	warned = stderrOf(t, func() { got, err = Files{}.runKustomize(t.Context(), newCache(t), ".") })
	if err != nil || warned != "" || string(got) != string(want) {
		t.Errorf("error %v, printed %q, built\n%s\nwant\n%s", err, warned, got, want)
	}
}

func TestURLIsCheckedAgainstItsSumAndShownWithoutItsToken(t *testing.T) {
	address := serve(t, map[string]string{"a.yaml": configMap("a")}).URL + "/a.yaml"
	objects, err := Files{}.URL(t.Context(), newCache(t), address+"?token=secret", download.Sum([]byte(configMap("a"))))
	if err != nil || objects[0].Position.File != address+"?..." {
		t.Fatalf("got %v, with error %v", objects, err)
	}
	if got := namesOrError(Files{}.URL(t.Context(), newCache(t), address, download.Sum([]byte("other")))); !strings.Contains(got, "if you trust the change") {
		t.Errorf("a wrong sum gives %q", got)
	}
}
