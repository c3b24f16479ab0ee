package images

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"example.com/bootstrap/internal/manifest"
)

func TestImagesThatAnEditSetsAreFoundAndMoved(t *testing.T) {
	for patch, want := range map[string]string{
		"{spec: {template: {spec: {containers: [{name: a, image: dns}]}}}}":                   "mirror.test/library/dns",
		"[{op: replace, path: /spec/template/spec/containers/0/image, value: dns}]":           "mirror.test/library/dns",
		"[{op: add, path: /spec/template/spec/containers/-, value: {name: a, image: dns}}]":   "mirror.test/library/dns",
		"[{op: add, path: /metadata/annotations/image, value: 'a.test/dns:1'}, {op: remove}]": "",
	} {
		body, err := manifest.DecodeYAML([]byte(patch))
		if err != nil {
			t.Fatal(err)
		}
		edit := manifest.Edit{Patch: manifest.Patch{Target: manifest.Target{Kind: regexp.MustCompile("Deployment")}, Body: body}}
		moved, found := MoveInEdit(edit, "mirror.test", nil)
		before, _ := json.Marshal(edit.Body)
		after, _ := json.Marshal(moved.Body)
		if strings.Join(found, " ") != want || strings.Contains(string(after), "mirror.test") != (want != "") || strings.Contains(string(before), "mirror.test") {
			t.Errorf("%s: found %v, and gave %s", patch, found, after)
		}
	}
}
