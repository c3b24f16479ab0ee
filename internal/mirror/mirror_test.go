package mirror_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func TestImagesCrossAnAirGapUnderTheNamesThatUpGivesThem(t *testing.T) {
	inFolder(t)
	source, target, other := newServer(t), newServer(t), newServer(t)
	tagged, pinned := newIndex("linux/amd64", "linux/arm64"), newIndex("linux/amd64", "linux/arm64")
	untagged, edited, downloaded := newImage("linux/amd64"), newImage("linux/amd64"), newImage("linux/amd64")
	manifest := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {image: %q}}", source.put(t, "team/helper:v3", downloaded))
	source.put(t, "team/untagged:latest", untagged)
	pin := "@" + must(pinned.Digest()).String()
	write(t, "cluster.yml", `
image_repository: %s/k8s
addons:
  web: {%s}
  own:
    image_repository: %s
    manifests: [%s/helper.yaml]
    edits:
      - target: {kind: DaemonSet, namespace: kube-system, name: proxy}
        patch: {spec: {template: {spec: {containers: [{name: proxy, image: "%s"}]}}}}
`, target.host, pod("web", source.put(t, "team/tagged:v1", tagged), source.put(t, "team/pinned:v2", pinned)+pin, source.host+"/team/untagged"),
		other.host, source.URL, source.put(t, "proxy:v4", edited))
	source.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/helper.yaml" {
			fmt.Fprint(w, manifest)
		}
		return r.URL.Path == "/helper.yaml"
	})

	expect(t, "fetch", 0, "cache holds all that this config downloads (files: 1)\n")
	if got := expect(t, "fetch -o json", 0).stdout; got != "{\n  \"cache\": \"cache\",\n  \"files\": 1\n}\n" {
		t.Errorf("fetch without --images printed %s", got)
	}
	source.expectRequests(t, 0, "", "/v2/")
	expect(t, "fetch --images", 0, "fetching "+source.host+"/team/tagged:v1: ", "MiB", "(files: 1; images: 5, of which 5 copied now)")
	check(t, validate.Index(must(layout.ImageIndexFromPath("cache/images"))))
	source.forgetRequests()
	before := describeFolder(t, "cache/images")
	expect(t, "fetch --images", 0, "images: 5, of which 0 copied now")
	source.expectRequests(t, 0, "GET", "/team/")
	if describeFolder(t, "cache/images") != before {
		t.Error("a second fetch wrote to the cache")
	}
	target.expectRequests(t, 0, "", "")

	source.Close()
	check(t, os.Rename("cache", "moved [1]"))
	t.Setenv("BOOTSTRAP_CACHE_DIR", "moved [1]")
	before = describeFolder(t, "moved [1]")
	expect(t, "fetch --images --offline", 0, "images: 5, of which 0 copied now")
	var pushed []string
	for _, image := range expect(t, "push -o json", 0, "pushed "+other.host+"/proxy:v4").images(t) {
		if pushed = append(pushed, strings.TrimSuffix(image.Target, ":latest")); !image.Copied || image.Bytes < 4096 || !strings.HasPrefix(image.Image, source.host) {
			t.Errorf("push reports %+v", image)
		}
	}
	slices.Sort(pushed)
	if pulled := strings.Fields(expect(t, "images --offline", 0).stdout); !slices.Equal(pushed, pulled) {
		t.Errorf("pushed %q, but the nodes pull %q", pushed, pulled)
	}
	target.expectImage(t, "k8s/team/tagged:v1", tagged)
	target.expectImage(t, "k8s/team/pinned"+pin, pinned)
	target.expectImage(t, "k8s/team/pinned:v2", pinned)
	target.expectImage(t, "k8s/team/untagged:latest", untagged)
	other.expectImage(t, "team/helper:v3", downloaded)
	other.expectImage(t, "proxy:v4", edited)

	target.forgetRequests()
	expect(t, "push", 0, "images: 5, of which 0 copied now")
	target.expectRequests(t, 0, "P", "") // POST, PATCH or PUT
	if describeFolder(t, "moved [1]") != before {
		t.Error("push, or fetch with --offline, wrote to the cache")
	}
}

func TestPlatformsNarrowTagsButNeverDigests(t *testing.T) {
	inFolder(t)
	source, target := newServer(t), newServer(t)
	index, pinned := newIndex("linux/amd64", "linux/arm64", "linux/arm/v6", "linux/s390x"), newIndex("linux/amd64", "linux/s390x")
	children := must(index.IndexManifest()).Manifests
	for _, child := range children {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: newImage("unknown/unknown"), Descriptor: v1.Descriptor{
			Platform: &v1.Platform{OS: "unknown", Architecture: "unknown"}, Annotations: map[string]string{"vnd.docker.reference.digest": child.Digest.String()},
		}})
	}
	pin := "@" + must(pinned.Digest()).String()
	writeConfig(t, target, source.put(t, "tagged:v1", index), source.put(t, "pinned"+pin, pinned))

	expect(t, "fetch --images --platform linux/arm64/v8 --platform linux/amd64", 0)
	source.expectRequests(t, 0, "", children[3].Digest.Hex)
	expect(t, "fetch --images --platform linux/amd64,linux/arm64", 0, "of which 0 copied")
	expect(t, "fetch --images --offline --platform linux/s390x", 2, "has nothing for linux/s390x, only for linux/amd64, linux/arm64")
	expect(t, "push", 0)
	target.expectImage(t, "k8s/pinned"+pin, pinned)
	kept := must(must(target.pull(t, "k8s/tagged:v1").ImageIndex()).IndexManifest()).Manifests
	if len(kept) != 4 || kept[0].Digest != children[0].Digest || kept[1].Digest != children[1].Digest {
		t.Errorf("the index has %v, want two of the images as they were, and their attestations", kept)
	}

	expect(t, "fetch --images --platform linux/arm --platform linux/riscv64", 0, "tagged:v1 has nothing for linux/riscv64", "for linux/amd64, linux/arm64 too, and no longer has")
	expect(t, "fetch --images --platform linux/arm/v7", 2, "addon web: cannot fetch "+source.host+"/tagged:v1: it has nothing for linux/arm/v7")
	expect(t, "fetch --images", 0)
	expect(t, "push", 0, "has been replaced")
	target.expectImage(t, "k8s/tagged:v1", index)

	single := newImage("linux/amd64")
	writeConfig(t, target, source.put(t, "single:v1", single))
	expect(t, "fetch --images --platform linux/arm64", 2, "has nothing for linux/arm64, only for linux/amd64")
	if got := expect(t, "fetch --images --platform linux/amd64 -o json", 0).images(t); got[0].Digest != must(single.Digest()).String() {
		t.Errorf("an image with no index became %+v", got)
	}
}

func TestMovedTagIsFollowedAndSharedLayersAreCopiedOnce(t *testing.T) {
	inFolder(t)
	source, target := newServer(t), newServer(t)
	base := newImage("linux/amd64")
	derive := func() v1.Image { return must(mutate.AppendLayers(base, must(newImage("linux/amd64").Layers())...)) }
	writeConfig(t, target, source.put(t, "one:v1", derive()), source.put(t, "two:v1", derive()))
	expect(t, "fetch --images", 0)
	source.expectRequests(t, 1, "GET", layerOf(base).Hex)
	expect(t, "push", 0)

	newer := derive()
	source.put(t, "one:v1", newer)
	expect(t, "fetch --images", 0, "of which 1 copied")
	source.expectRequests(t, 2, "GET", "/blobs/") // the new layer and config
	target.forgetRequests()
	expect(t, "push", 0, "of which 1 copied")
	target.expectRequests(t, 2, "PATCH", "")
	target.expectImage(t, "k8s/one:v1", newer)
}

func TestForeignLayersAreLeftWhereTheyAre(t *testing.T) {
	inFolder(t)
	source, target := newServer(t), newServer(t)
	layer := static.NewLayer([]byte("windows"), types.DockerForeignLayer)
	image := must(mutate.Append(newImage("windows/amd64"), mutate.Addendum{Layer: layer, URLs: []string{source.URL + "/foreign"}}))
	writeConfig(t, target, source.put(t, "pause:v1", image))
	expect(t, "fetch --images", 0)
	source.expectRequests(t, 2, "GET", "/blobs/")
	expect(t, "push -o json", 0, must(image.Digest()).String())
}

func TestTwoImagesOnOneNameAreAnErrorBeforeAnyCopy(t *testing.T) {
	inFolder(t)
	one, two, target := newServer(t), newServer(t), newServer(t)
	first, second := one.put(t, "team/app:v1", newImage("linux/amd64")), two.put(t, "team/app:v1", newImage("linux/amd64"))
	const config = "image_repository: %s\naddons: {a: {%s}, b: {%s, %s}, c: {%s}}"
	write(t, "cluster.yml", config, target.host, pod("a", first), pod("b", second), "enabled: true", pod("c", one.put(t, "fine:v1", newImage("linux/amd64"))))
	for _, line := range []string{"fetch --images", "push", "push --only b"} {
		expect(t, line, 2, first+" (addon a)", second+" (addon b)", "would land on one name, "+target.host+"/team/app:v1")
	}
	for _, s := range []*server{one, two, target} {
		s.expectRequests(t, 0, "", "")
	}
	expect(t, "fetch --images --only c", 0, "images: 1,")
	expect(t, "push --skip a,b", 0, "images: 1,")

	write(t, "cluster.yml", config, target.host, pod("a", first), pod("b", second), "image_repository: "+target.host+"/b", pod("c", first))
	expect(t, "fetch --images", 0, "images: 2,")
	expect(t, "push", 0, "images: 2,")
}

func TestTagBesideADigestNeverDisplacesAnother(t *testing.T) {
	inFolder(t)
	source, target := newServer(t), newServer(t)
	older, newer := newImage("linux/amd64"), newImage("linux/amd64")
	pin := "@" + must(older.Digest()).String()
	writeConfig(t, target, source.put(t, "app:v1", older)+pin, source.put(t, "app:v1", newer), source.host+"/app"+pin)
	expect(t, "fetch --images", 0, "images: 2,")
	expect(t, "push", 0)
	expect(t, "push", 0, "of which 0 copied")
	target.expectImage(t, "k8s/app:v1", newer)
	target.expectImage(t, "k8s/app"+pin, older)
}

func TestWhatCannotBeCopiedIsNamed(t *testing.T) {
	inFolder(t)
	source, target := newServer(t), newServer(t)
	good := source.put(t, "good:v1", newImage("linux/amd64"))
	writeConfig(t, target, good, source.host+"/absent:v1", "$(LATER)", target.host+"/k8s/own:v1")
	expect(t, "fetch --images", 2, "addon web: cannot fetch "+source.host+"/absent:v1: the registry has no such image", "fetched "+good,
		`"$(LATER)" is not copied`, "/k8s/own:v1 is not copied, as its only name is in the image_repository")
	expect(t, "fetch --images --offline", 2, "absent:v1: it is not in the cache")
	expect(t, "push -o json", 2, `"type":"summary"`, "absent:v1: it is not in the cache", "fetch --images")
	target.expectRequests(t, 0, "", "")
	expect(t, "fetch --images --skip-image */absent:*", 0, "images: 1,")
	expect(t, "push --skip-image "+target.host+"/k8s/absent:v1", 0, "images: 1,")

	write(t, "cluster.yml", "addons: {a: {%s}}", pod("a", good))
	expect(t, "fetch --images", 0, "images: 1,")
	expect(t, "push", 2, "set `image_repository`")
	write(t, "cluster.yml", "addons: {a: {%s}, b: {image_repository: %s, %s}}", pod("a", good), target.host, pod("b", good))
	expect(t, "push", 0, "addon a: the images are not pushed", "images: 1,")

	write(t, "file", "text")
	for line, text := range map[string]string{
		"fetch --platform linux/amd64":       "--platform only with --images",
		"fetch --only a":                     "--only only with --images",
		"fetch --images --platform arm64":    "OS/ARCH",
		"fetch --images --kube-version next": "--kube-version takes a version",
		"fetch --images --cache-dir file":    "not a directory",
		"push --plain-http http://a.example": "HOST or HOST:PORT",
		"push --ca-file absent":              "no such file",
		"push --ca-file file":                "holds no certificate",
		"push --only c":                      `lists no addon "c"`,
	} {
		expect(t, line, 2, text)
	}
}

func TestKubeVersionChoosesAChartsImages(t *testing.T) {
	inFolder(t)
	source := newServer(t)
	source.put(t, "kubectl:v1.30.2", newImage("linux/amd64"))
	check(t, os.MkdirAll("chart/templates", 0o755))
	write(t, "chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}")
	write(t, "chart/templates/hook.yaml", `{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {helm.sh/hook: pre-delete}},
  spec: {containers: [{name: a, image: "%s/kubectl:{{ .Capabilities.KubeVersion.Version }}"}]}}`, source.host)
	write(t, "cluster.yml", "addons: {a: {chart: {path: chart}}}")
	expect(t, "fetch --images --kube-version 1.30.2", 0, "fetched "+source.host+"/kubectl:v1.30.2")
}

func TestFleetIsCoveredOnceAndEachClusterHasItsOwnRepository(t *testing.T) {
	inFolder(t)
	source, rival, central, edge := newServer(t), newServer(t), newServer(t), newServer(t)
	shared, extra := newImage("linux/amd64"), newImage("linux/arm64")
	config := fmt.Sprintf(`
image_repository: %s
addons: {web: {%s}}
clusters:
  one: {context: one}
  two: {context: two}
  edge: {context: edge, image_repository: %s/site, addons: {extra: {%s}}}
`, central.host, pod("web", source.put(t, "shared:v1", shared)), edge.host, pod("extra", source.put(t, "extra:v1", extra)))
	write(t, "cluster.yml", "%s", config)

	want := []string{central.host + "/shared:v1", edge.host + "/site/extra:v1", edge.host + "/site/shared:v1"}
	slices.Sort(want)
	var listed struct{ Images []string }
	check(t, json.Unmarshal([]byte(expect(t, "images -o json", 0).stdout), &listed))
	if lines := strings.Fields(expect(t, "images", 0).stdout); !slices.Equal(lines, want) || !slices.Equal(listed.Images, want) {
		t.Errorf("images lists %q, and in JSON %q, want %q", lines, listed.Images, want)
	}
	expect(t, "fetch --images", 0, "images: 2,")
	source.expectRequests(t, 1, "GET", "/shared/manifests/")
	expect(t, "push --cluster edge", 0, "images: 2,")
	central.expectRequests(t, 0, "", "")
	expect(t, "push", 0, "images: 3, of which 1 copied")
	central.expectImage(t, "shared:v1", shared)
	edge.expectImage(t, "site/shared:v1", shared)
	edge.expectImage(t, "site/extra:v1", extra)

	write(t, "cluster.yml", "%s  three: {context: three, addons: {web: {%s}}}", config, pod("web", rival.host+"/shared:v1"))
	expect(t, "push", 2, source.host+"/shared:v1 (addon web of cluster one, two)", rival.host+"/shared:v1 (addon web of cluster three)")
}
