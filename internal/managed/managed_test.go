package managed

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

func parse(t *testing.T, text string) (content map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &content); err != nil {
		t.Fatal(err)
	}
	return content
}

func port(number int, protocol string) fieldpath.Path {
	return fieldpath.MakePathOrDie("ports", fieldpath.KeyByFields("port", number, "protocol", protocol))
}

func TestLookupFindsAnItemWhoseKeyIsPartlyADefault(t *testing.T) {
	content := parse(t, "ports: [{port: 53, name: tcp}, {port: 53, protocol: UDP, name: udp}, {port: 80, name: http}]")
	for want, path := range map[string]fieldpath.Path{"tcp": port(53, "TCP"), "udp": port(53, "UDP"), "<nil>": port(80, "UDP")} {
		if got, _ := Lookup(content, slices.Concat(path, Path("name"))); fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", Format(path), got, want)
		}
	}
}

func TestLacksItem(t *testing.T) {
	for _, c := range []struct {
		live, wanted string
		lacks        bool
	}{
		{"[{port: 80, protocol: TCP}, {port: 81, protocol: TCP}]", "[{port: 80}]", false},
		{"[{port: 81, protocol: TCP}]", "[{port: 80}]", true},
		{"[{port: 80, protocol: UDP}]", "[{port: 80}]", true},
	} {
		if got := LacksItem(parse(t, "it: "+c.live)["it"], parse(t, "it: "+c.wanted)["it"], port(81, "TCP")[1]); got != c.lacks {
			t.Errorf("%s for %s: got %t", c.live, c.wanted, got)
		}
	}
}

func TestTransferMovesOnlyTheGivenFields(t *testing.T) {
	entry := func(manager string, operation metav1.ManagedFieldsOperationType, fields string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, FieldsV1: metav1.NewFieldsV1(fields)}
	}
	entries := []metav1.ManagedFieldsEntry{
		entry("editor", "Update", `{"f:a":{},"f:status":{}}`), entry("ours", "Apply", `{"f:b":{}}`), entry("gone", "Apply", `{"f:c":{}}`), entry("other", "Update", `{"f:a":{}}`),
	}
	moved, err := Transfer{0: fieldpath.NewSet(Path("a")), 2: fieldpath.NewSet(Path("c"))}.To("ours", "v1", entries)
	got := ""
	for _, entry := range moved {
		got += fmt.Sprintf("%s %s %s; ", entry.Manager, entry.Operation, entry.FieldsV1.GetRawString())
	}
	if want := `ours Apply {"f:a":{},"f:b":{},"f:c":{}}; editor Update {"f:status":{}}; other Update {"f:a":{}}; `; err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
