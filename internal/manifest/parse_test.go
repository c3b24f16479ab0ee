package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

func yamlObject(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func jsonObject(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// asKubectl reads a file with the decoders that kubectl's resource builder uses.
func asKubectl(t *testing.T, text string) (objects []map[string]any) {
	decoder := utilyaml.NewYAMLOrJSONDecoder(transform.NewReader(strings.NewReader(text), unicode.BOMOverride(unicode.UTF8.NewDecoder())), 4096)
	for {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		if data := bytes.TrimSpace(raw.Raw); len(data) == 0 || string(data) == "null" {
			continue
		}
		decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(raw.Raw, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		if list, ok := decoded.(*unstructured.UnstructuredList); ok {
			for _, item := range list.Items {
				objects = append(objects, item.Object)
			}
		} else {
			objects = append(objects, decoded.(*unstructured.Unstructured).Object)
		}
	}
}

func TestParseReadsWhatKubectlReads(t *testing.T) {
	two := yamlObject("a") + "---\n" + yamlObject("b")
	for name, c := range map[string]struct{ text, want string }{
		"separators":                    {two, "a:1 b:6"},
		"CRLF":                          {strings.ReplaceAll(two, "\n", "\r\n"), "a:1 b:6"},
		"a byte order mark":             {"\ufeff" + two, "a:1 b:6"},
		"UTF-16, little end":            {utf16(t, unicode.LittleEndian, two), "a:1 b:6"},
		"UTF-16, big end":               {utf16(t, unicode.BigEndian, two), "a:1 b:6"},
		"no last line end":              {strings.TrimSpace(two), "a:1 b:6"},
		"empty documents and comments":  {"---\n---\n# none\n--- # x\n\n# a\n" + yamlObject("a") + "---  \nnull\n---\n" + yamlObject("b") + "---\n", "a:7 b:14"},
		"an end marker":                 {yamlObject("a") + "...\n---\n" + yamlObject("b"), "a:1 b:7"},
		"a separator in a block":        {yamlObject("a") + "data:\n  x: |\n    ---\n    y\n", "a:1"},
		"a stream of JSON":              {"\n" + jsonObject("a") + "\n\n" + jsonObject("b") + jsonObject("c"), "a:2 b:4 c:4"},
		"JSON, then YAML":               {jsonObject("a") + "\n---\n" + yamlObject("b"), "a:1 b:3"},
		"flow style":                    {"{apiVersion: v1, kind: Pod, metadata: {name: a}}\n---\n" + yamlObject("b"), "a:1 b:3"},
		"anchors and merges":            {yamlObject("a") + "  labels: &l {a: b}\ndata: {<<: *l, c: d}\n", "a:1"},
		"YAML 1.1 values":               {yamlObject("a") + "spec: {a: yes, b: 0644, c: 1e3, d: 2001-01-01, e: 9007199254740993, f: 1.0, on: ~, g: 1:30}\n", "a:1"},
		"a key that stands twice":       {yamlObject("a") + "data: {a: b}\ndata: {c: d}\n", "a:1"},
		"a List":                        {"apiVersion: v1\nkind: List\nitems:\n- " + jsonObject("a") + "\n- " + jsonObject("b") + "\n", "a:4 b:5"},
		"a RoleList with untyped items": {"apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleList\nitems:\n- metadata: {name: a}\n", "a:4"},
		"an empty List":                 {"apiVersion: v1\nkind: List\nitems: []\n---\n" + yamlObject("a"), "a:5"},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := Parse("f.yml", []byte(c.text))
			if err != nil {
				t.Fatal(err)
			}
			var places []string
			var contents []map[string]any
			for _, o := range objects {
				places, contents = append(places, fmt.Sprintf("%s:%d", o.GetName(), o.Position.Line)), append(contents, o.Object)
			}
			if got := strings.Join(places, " "); got != c.want {
				t.Errorf("objects and lines are %s, want %s", got, c.want)
			}
			if want := asKubectl(t, c.text); !reflect.DeepEqual(contents, want) {
				t.Errorf("read %v, but kubectl reads %v", contents, want)
			}
		})
	}
}

func TestParseNamesFileAndLineOfWhatItRefuses(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for name, c := range map[string]struct{ text, want string }{
		"no kind":                   {"apiVersion: v1\nmetadata: {name: a}", "f.yml:6: this document has no kind"},
		"no apiVersion":             {"kind: Pod\nmetadata: {name: a}", "f.yml:6: this Pod has no apiVersion"},
		"no name":                   {"apiVersion: v1\nkind: Pod", "f.yml:6: this Pod has no metadata.name"},
		"generateName":              {"apiVersion: v1\nkind: Pod\nmetadata:\n  generateName: a", "f.yml:9: this Pod has generateName"},
		"a number as name":          {yamlObject("1"), "f.yml:9: metadata.name must be text"},
		"a slash in a name":         {yamlObject("a/b"), `f.yml:9: the name "a/b"`},
		"a number as label":         {yamlObject("a") + "  labels:\n    a.b/c: 1", "f.yml:11: ConfigMap a: metadata.labels[a.b/c] must be text"},
		"sops":                      {yamlObject("a") + "sops: {mac: 'ENC[x]'}", "f.yml:6: this document is still encrypted with sops"},
		"a list at the top":         {"- a", "f.yml:6: expected a Kubernetes object"},
		"a bad item":                {"apiVersion: v1\nkind: List\nitems:\n- kind: Pod", "f.yml:9: this Pod has no apiVersion"},
		"a kustomization":           {"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization", "f.yml:6: this is a kustomize file"},
		"bad syntax":                {"a: b\nc: d: e", "f.yml:7: invalid YAML"},
		"text beside a separator":   {"a: b\n--- c: d", "f.yml:7: a document separator"},
		"text after an end":         {yamlObject("a") + "...\n" + yamlObject("b"), "f.yml:6: text follows the end"},
		"old Mac line ends":         {strings.ReplaceAll(yamlObject("a")+"---\n"+yamlObject("b"), "\n", "\r"), "f.yml:6: text follows the end"},
		"an alias bomb":             {bomb, "excessive aliasing"},
		"a secret that is no alias": {"a: *hunter2", "f.yml:6: invalid YAML: an alias has no anchor"},
		"binary":                    {"\x00", "f.yml: the file is binary"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := Parse("f.yml", []byte(yamlObject("fine")+"---\n"+c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got %v, want %s", err, c.want)
			}
		})
	}
}

func TestLocateFollowsTheServersPaths(t *testing.T) {
	objects, err := Parse("f.yml", []byte(yamlObject("a")+`---
apiVersion: v1
kind: Pod
metadata:
  name: b
  labels:
    a: b
    a.b/c: d
spec:
  containers:
    - name: one
    - name: two
      ports:
        - containerPort: 80
        - containerPort: 443
          naem: tls
`))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]int{
		"":                         6,
		"metadata.labels.a.b/c":    12,
		"metadata.labels[a.b/c]":   12,
		"spec.containers[1].ports": 17,
		"spec.containers[1].image": 16,
		`.spec.containers[name="two"].ports[containerPort=443,protocol="TCP"].naem`: 20,
	} {
		if got := objects[1].Locate(path).Line; got != want {
			t.Errorf("%s is on line %d, want %d", path, got, want)
		}
	}
	if err := objects[1].CheckFields(); err == nil || err.Error() != "f.yml:20: Pod b: unknown field spec.containers[1].ports[1].naem" {
		t.Errorf("CheckFields gave %v", err)
	}
}
