package images

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/bootstrap/internal/manifest"
)

const (
	mirror = "mirror.test/k8s"
	digest = "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
)

func parse(t *testing.T, text string) *manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("a.yml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0]
}

func object(apiVersion, kind, fields string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: a}, " + fields + "}"
}

func pod(spec string) string         { return object("v1", "Pod", "spec: {"+spec+"}") }
func container(fields string) string { return pod("containers: [{name: c, " + fields + "}]") }
func custom(spec string) string      { return object("a.test/v1", "Gizmo", "spec: {"+spec+"}") }
func configMap(data string) string   { return object("v1", "ConfigMap", "data: {"+data+"}") }

func TestListAndMoveFindTheSameImages(t *testing.T) {
	// The three forms of image, from the one that needs the most context to the one that needs none.
	type image struct{ written, moved string }
	bare := image{"nginx", mirror + "/library/nginx"}
	short := image{"team/app:1", mirror + "/team/app:1"}
	full := image{"quay.test/team/app:1", mirror + "/team/app:1"}

	for name, c := range map[string]struct {
		manifest string // with IMG wherever the image stands
		image    image
		declared []string
	}{
		"a custom object's top level": {manifest: object("a.test/v1", "Gizmo", "image: IMG"), image: short},
		"a container":                 {manifest: container("image: IMG"), image: bare},
		"an init container":           {manifest: pod("initContainers: [{image: IMG}]"), image: bare},
		"an ephemeral container":      {manifest: pod("ephemeralContainers: [{image: IMG}]"), image: bare},
		"an image volume":             {manifest: pod("volumes: [{name: v, image: {reference: IMG}}]"), image: bare},
		"every use of an image":       {manifest: pod("initContainers: [{image: IMG}], containers: [{image: IMG}, {image: IMG}]"), image: bare},
		"a Deployment":                {manifest: object("apps/v1", "Deployment", "spec: {template: {spec: {containers: [{image: IMG}]}}}"), image: bare},
		"a CronJob":                   {manifest: object("batch/v1", "CronJob", "spec: {jobTemplate: {spec: {template: {spec: {containers: [{image: IMG}]}}}}}"), image: bare},

		"a variable named for an image":     {manifest: container("env: [{name: HELPER_IMAGE, value: IMG}]"), image: short},
		"a RELATED_IMAGE_ variable":         {manifest: container("env: [{name: RELATED_IMAGE_DB, value: IMG}]"), image: short},
		"a full name in any variable":       {manifest: container("env: [{name: HELPER, value: IMG}]"), image: full},
		"a flag and its value in one word":  {manifest: container("args: [--helper-image=IMG]"), image: short},
		"a flag and its value in two words": {manifest: container("command: [run, --helper-image, IMG]"), image: short},
		"a full name in any flag":           {manifest: container("args: [--helper=IMG]"), image: full},
		"a full name as an argument":        {manifest: container("args: [IMG]"), image: full},

		"a custom object's containers": {manifest: custom("sidecarContainers: [{image: IMG}]"), image: bare},
		"a field named image":          {manifest: custom("image: IMG"), image: short},
		"a tag with no path":           {manifest: custom("image: IMG"), image: image{"redis:7", mirror + "/library/redis:7"}},
		"a path with no tag":           {manifest: custom("image: IMG"), image: image{"team/app", mirror + "/team/app"}},
		"the other names of the field": {manifest: custom("imageName: IMG, image_ref: IMG, db: {baseImageReference: IMG}"), image: short},
		"a list named for an image":    {manifest: custom("image: [IMG]"), image: short},
		"a full name in any field":     {manifest: custom("steps: [[{run: IMG}]]"), image: full},
		"a digest in place of a tag":   {manifest: custom("run: IMG"), image: image{"quay.test/app" + digest, mirror + "/app" + digest}},
		"a name the addon declares":    {manifest: custom("run: IMG, other: redis"), image: bare, declared: []string{"nginx"}},

		"a ConfigMap key named for an image": {manifest: configMap("helper-image: IMG"), image: short},
		"a full name under any key":          {manifest: configMap("helper: IMG"), image: full},
		"YAML in a ConfigMap":                {manifest: configMap(`pod.yml: "containers:\n- image: IMG\n- name: b\n  image: 'IMG' # pinned\n"`), image: short},
		"JSON in a ConfigMap":                {manifest: configMap(`pod.json: "{\n  \"image\": \"IMG\",\n  \"name\": \"b\"\n}"`), image: short},
	} {
		t.Run(name, func(t *testing.T) {
			o := parse(t, strings.ReplaceAll(c.manifest, "IMG", c.image.written))
			original := o.Copy()

			wantListed := slices.Repeat([]string{c.image.written}, strings.Count(c.manifest, "IMG"))
			if got := List(o, c.declared); !slices.Equal(got, wantListed) {
				t.Errorf("List = %q, want %q", got, wantListed)
			}
			moved := Move(o, mirror, c.declared)
			want := parse(t, strings.ReplaceAll(c.manifest, "IMG", c.image.moved))
			if !reflect.DeepEqual(moved.Object, want.Object) {
				t.Errorf("Move = %v, want %v", moved.Object, want.Object)
			}
			if again := Move(moved, mirror, c.declared); !reflect.DeepEqual(again.Object, want.Object) {
				t.Errorf("a second Move = %v, want no change", again.Object)
			}
			if !reflect.DeepEqual(o.Object, original.Object) {
				t.Errorf("the input was changed to %v", o.Object)
			}
		})
	}
}

func TestLookalikesAreNotImages(t *testing.T) {
	for name, text := range map[string]string{
		"an empty image":                      container(`image: ""`),
		"an image that is not a string":       custom("containers: [{image: 7}], image: [true, null]"),
		"a virtual machine's image":           custom("image: ubuntu"),
		"a repository and tag given apart":    custom("image: {repository: team/app, tag: '1'}"),
		"a key that only starts with image":   custom("imageDirectory: var/images"),
		"a URL":                               custom("image: 'https://files.test/disk.img'"),
		"an absolute path":                    custom("image: /var/lib/disk.img"),
		"a host and port":                     container("env: [{name: DB, value: 'db.shop.svc:5432'}]"),
		"an API version":                      custom("target: cert-manager.io/v1"),
		"a label key":                         pod("tolerations: [{key: node-role.kubernetes.io/control-plane}]"),
		"a taint":                             container("args: ['--taint=gpu.test/busy:NoSchedule', 'gpu.test/busy:NoExecute', 'gpu.test/busy:PreferNoSchedule']"),
		"a short name under another key":      container("env: [{name: HELPER, value: 'team/app:1'}]"),
		"the word after a flag with a value":  container("args: ['--image=--image', 'team/app:1']"),
		"the word after a non-flag":           container("args: [image, 'team/app:1']"),
		"a variable that Kubernetes expands":  container("args: ['--image=$(REGISTRY)/app:1']"),
		"an annotation":                       "{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {image: 'quay.test/app:1'}}}",
		"an annotation of a pod template":     object("apps/v1", "Deployment", "spec: {template: {metadata: {annotations: {image: 'quay.test/app:1'}}}}"),
		"status":                              object("a.test/v1", "Gizmo", "status: {image: 'quay.test/app:1'}"),
		"a Secret":                            object("v1", "Secret", "stringData: {image: 'quay.test/app:1'}"),
		"a default in a CRD":                  object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {image: {default: 'quay.test/app:1'}}"),
		"a comment in a ConfigMap's text":     configMap(`a: "# image: quay.test/app:1\n"`),
		"a template in a ConfigMap's text":    configMap(`a: "image: {{ .Registry }}/app:1\n"`),
		"a sentence in a ConfigMap's text":    configMap(`a: "pull quay.test/app:1 first"`),
		"a ConfigMap that has no data at all": object("v1", "ConfigMap", ""),
	} {
		t.Run(name, func(t *testing.T) {
			o := parse(t, text)
			if got := List(o, nil); len(got) > 0 {
				t.Errorf("List = %q, want none", got)
			}
			if moved := Move(o, mirror, nil); moved != o {
				t.Errorf("Move made a copy: %v", moved.Object)
			}
		})
	}
}

func TestInReplacesOnlyTheRegistryHost(t *testing.T) {
	for _, c := range []struct{ repository, image, want string }{
		{mirror, "quay.test/team/app:1", mirror + "/team/app:1"},
		{mirror, "quay.test/team/app:1" + digest, mirror + "/team/app:1" + digest},
		{mirror, "localhost:5000/app", mirror + "/app"},
		{mirror, "team/app", mirror + "/team/app"},
		{mirror, "nginx:1", mirror + "/library/nginx:1"},
		{mirror, "docker.io/nginx:1", mirror + "/library/nginx:1"},
		{mirror, mirror + "/app:1", mirror + "/app:1"},
		{mirror, mirror + "-old/app:1", mirror + "/k8s-old/app:1"},
		{mirror, "not an image", "not an image"},
		{"mirror.test:5000", "quay.test/app:1", "mirror.test:5000/app:1"},
		{"", "nginx:1", "nginx:1"},
	} {
		if got := In(c.repository, c.image); got != c.want {
			t.Errorf("In(%q, %q) = %q, want %q", c.repository, c.image, got, c.want)
		}
	}
}

func TestARepositoryStartsWithARegistryHost(t *testing.T) {
	for text, want := range map[string]bool{
		"mirror.test":         true,
		"mirror.test/a/b":     true,
		"mirror.test:5000/a":  true,
		"localhost":           true,
		"192.0.2.1:5000":      true,
		"":                    false,
		"mirror":              false,
		"team/images":         false,
		"https://mirror.test": false,
		"mirror.test/":        false,
		"mirror.test/Upper":   false,
		"mirror.test/a:1":     false,
	} {
		if got := IsRepository(text); got != want {
			t.Errorf("IsRepository(%q) = %t, want %t", text, got, want)
		}
	}
}
