package record

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/manifest"
)

func TestFormat1OpensWhole(t *testing.T) {
	fixture, err := os.ReadFile("testdata/format1.yml")
	if err != nil {
		t.Fatal(err)
	}
	records := map[string]*Record{"app": New("fixture", "app"), "seed": New("fixture", "seed")}
	for _, document := range strings.Split(string(fixture), "\n---\n")[1:] {
		secret := corev1.Secret{Data: map[string][]byte{}}
		if err := yaml.Unmarshal([]byte(document), &secret); err != nil {
			t.Fatal(err)
		}
		for key, value := range secret.StringData {
			secret.Data[key] = []byte(value)
		}
		p, err := decodePart(&secret)
		if err != nil {
			t.Fatal(err)
		}
		records[p.Addon].add(p, secret.Data)
	}
	app := records["app"]
	if widget := app.Entries[manifest.ID{Group: "gone.test", Kind: "Widget", Name: "one"}]; !widget.Shared || widget.Bundles == "" {
		t.Fatalf("the second part gave %+v", widget)
	}
	seed := records["seed"]
	if chart := fmt.Sprint(seed.Chart); chart != "{true 2 "+strings.Repeat("5", 32)+" [pre-delete]}" || !seed.Entries[manifest.NewID(manifest.Job, "fixture", "hook")].Hook {
		t.Fatalf("the chart's record is %s with %v", chart, seed.Entries)
	}
	job := app.Entries[manifest.NewID(manifest.Job, "fixture", "migrate")]
	got := fmt.Sprint(len(app.Entries), " ", app.Version, app.DependsOn, app.Handover, records["seed"].Handover, " ", job.UID, " ", job.Hash[:2], job.Fields[:2], job.Completed[:2], " ",
		app.Entries[manifest.NewID(manifest.DaemonSet, "fixture", "network")].CNI, app.Entries[manifest.NewID(manifest.Claim, "fixture", "data")].Kept)
	if want := "8 1.2.3[seed] false true 00000000-0000-4000-8000-000000000003 eeff11 true true"; got != want {
		t.Fatalf("read %s, want %s", got, want)
	}
}

func TestPartsStaySmallAndEntriesStayInTheirs(t *testing.T) {
	r := New(strings.Repeat("n", 63), strings.Repeat("a", 63))
	add := func(name string) manifest.ID {
		long := strings.Repeat("x", 253)
		id := manifest.ID{Group: long, Kind: long[:63], Namespace: long[:63], Name: (name + long)[:253]}
		r.Entries[id] = Entry{ID: id, UID: "00000000-0000-4000-8000-000000000000", Hash: long[:32], Fields: long[:32], Completed: long[:32], Bundles: long[:32], CNI: true, Kept: true}
		return id
	}
	first := add("b")
	for i := 1; i < 2*partSize+1; i++ {
		add(fmt.Sprint("c", i))
	}
	before, err := r.encode()
	if err != nil || len(before) != 3 || len(before[0]) > 1_000_000 {
		t.Fatalf("%d parts, the first of %d bytes: %v", len(before), len(before[0]), err)
	}
	// Sorted and cut anew, both changes would shift entries between all parts.
	delete(r.Entries, first)
	add("a1")
	add("a2")
	after, err := r.encode()
	if err != nil || !bytes.Equal(before[1][dataKey], after[1][dataKey]) || !bytes.Contains(after[0][dataKey], []byte(`"a1x`)) || !bytes.Contains(after[2][dataKey], []byte(`"a2x`)) {
		t.Fatalf("entries moved between parts: %v", err)
	}
}
