package record

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/manifest"
)

// Clusters hold these very bytes, so every later version must read them.
func TestExtrasAreStoredBesideAnUnchangedRecord(t *testing.T) {
	const part = `{"format":1,"name":"demo","addon":"app","part":0,"objects":[{"kind":"Secret","namespace":"ns","name":"a","uid":"1"}]}`
	sum := string(checksum([]byte(part)))
	stored := secretData{dataKey: []byte(part), checksumKey: []byte(sum), extrasKey: []byte(`{"sha256":"` + sum + `","objects":[{"evidence":"e","items":"i","filled":"data.a","repaired":true,` +
		`"createOnly":true,"templated":true,"generated":true,"repeatable":true,"withheld":true,"displaced":true}]}`)}
	whole := Extras{Evidence: "e", Items: "i", Filled: "data.a", Repaired: true, Marks: Marks{CreateOnly: true, Templated: true, Generated: true, Repeatable: true, Withheld: true, Displaced: true}}
	for name, c := range map[string]struct {
		extras string
		want   Extras
	}{
		"as written":       {string(stored[extrasKey]), whole},
		"absent":           {"", Extras{}},
		"damaged":          {"{", Extras{}},
		"of another state": {`{"sha256":"other","objects":[{"evidence":"e"}]}`, Extras{}},
	} {
		data := maps.Clone(stored)
		data[extrasKey] = []byte(c.extras)
		records, err := FromSecrets([]corev1.Secret{{ObjectMeta: metav1.ObjectMeta{Name: "bootstrap.demo.app.0"}, Data: data}})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := records[0].Entries[manifest.NewID(manifest.Secret, "ns", "a")].Extras; got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
		isSound := c.extras == "" || c.want == whole
		if unsaved, err := records[0].UnsavedParts(); err != nil || (len(unsaved) == 0) != isSound {
			t.Errorf("%s: %d parts would be written, %v", name, len(unsaved), err)
		}
	}
}

func TestOutdatedEvidenceAloneIsSavedOnlyForManyObjects(t *testing.T) {
	for _, c := range []struct {
		objects       int
		before, after Extras
		isSaved       bool
	}{
		{maxOutdatedEvidence, Extras{Evidence: "old"}, Extras{Evidence: "new"}, false},
		{maxOutdatedEvidence + 1, Extras{Evidence: "old"}, Extras{Evidence: "new"}, true},
		{1, Extras{Items: "i"}, Extras{Items: "i", Evidence: "first"}, true},
		{1, Extras{Evidence: "old"}, Extras{Evidence: "new", Marks: Marks{Generated: true}}, true},
	} {
		encode := func(extras Extras) []byte {
			encoded, _ := encodeExtras(nil, HeaderExtras{}, slices.Repeat([]Entry{{Extras: extras}}, c.objects))
			return encoded
		}
		if areAsGood(encode(c.before), encode(c.after)) == c.isSaved {
			t.Errorf("%+v: got the opposite", c)
		}
	}
}
