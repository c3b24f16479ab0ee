package record

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
)

func numbered(i int) manifest.ID {
	return manifest.NewID(manifest.ConfigMap, "ns", fmt.Sprintf("c%04d", i))
}

func recordWith(config, addon string, entries int) *Record {
	r := New(config, addon)
	for i := range entries {
		r.Entries[numbered(i)] = Entry{ID: numbered(i)}
	}
	return r
}

func secretOf(namespace, name string, data map[string][]byte) corev1.Secret {
	return corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: data}
}

// save saves each unsaved part with a write that returns writeErr, and gives the parts as Secrets in the namespace.
func save(t *testing.T, r *Record, namespace string, writeErr error) []corev1.Secret {
	t.Helper()
	parts, err := r.UnsavedParts()
	if err != nil {
		t.Fatal(err)
	}
	var secrets []corev1.Secret
	for _, part := range parts {
		if err := r.SavePart(part, func() error { return writeErr }); !errors.Is(err, writeErr) {
			t.Fatalf("SavePart gave %v, want %v", err, writeErr)
		}
		secrets = append(secrets, secretOf(namespace, part.SecretName, part.Data))
	}
	return secrets
}

func TestOnlyThePartsThatMayDifferAreSaved(t *testing.T) {
	const first, second = "bootstrap.demo.app.0", "bootstrap.demo.app.1"
	last := numbered(partSize) // the only entry of the second part
	for _, c := range []struct {
		name string
		edit func(*testing.T, *Record)
		want []string
	}{
		{"nothing has changed", func(*testing.T, *Record) {}, nil},
		{"an entry has changed", func(_ *testing.T, r *Record) { r.Entries[last] = Entry{ID: last, UID: "uid"} }, []string{"write " + second}},
		{"the header is in every part", func(_ *testing.T, r *Record) { r.Version = "2" }, []string{"write " + first, "write " + second}},
		{"a part has become empty", func(_ *testing.T, r *Record) { delete(r.Entries, last) }, []string{"delete " + second}},
		{"the record has become empty", func(_ *testing.T, r *Record) { clear(r.Entries) }, []string{"delete " + first, "delete " + second}},
		{"a failed write may have gone through, though its change is undone", func(t *testing.T, r *Record) {
			r.Entries[last] = Entry{ID: last, UID: "uid"}
			save(t, r, "state", errors.New("the reply is lost"))
			r.Entries[last] = Entry{ID: last}
		}, []string{"write " + second}},
		{"a failed deletion is repeated", func(t *testing.T, r *Record) {
			delete(r.Entries, last)
			save(t, r, "state", errors.New("the reply is lost"))
		}, []string{"delete " + second}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := recordWith("demo", "app", partSize+1)
			save(t, r, "state", nil)
			c.edit(t, r)
			var got []string
			for _, secret := range save(t, r, "state", nil) {
				if secret.Data == nil {
					got = append(got, "delete "+secret.Name)
				} else {
					got = append(got, "write "+secret.Name)
				}
			}
			if left := save(t, r, "state", nil); !slices.Equal(got, c.want) || len(left) > 0 {
				t.Errorf("got %q and then %d more, want %q", got, len(left), c.want)
			}
		})
	}
}

func TestFromSecretsJoinsPartsAndKeepsRecordsApart(t *testing.T) {
	large := recordWith("demo", "app", partSize+1)
	large.Header = Header{Version: "1", DependsOn: []string{"db"}, Chart: Chart{Installed: true}}
	want := map[string]*Record{
		"state demo app": large, "state demo db": recordWith("demo", "db", 1),
		"state other app": recordWith("other", "app", 2), "elsewhere demo app": recordWith("demo", "app", 3),
	}
	var secrets []corev1.Secret
	for key, r := range want {
		secrets = append(secrets, save(t, r, strings.Fields(key)[0], nil)...)
	}

	records, err := FromSecrets(secrets)
	if err != nil || len(records) != len(want) {
		t.Fatalf("got %d records and %v, want %d", len(records), err, len(want))
	}
	for _, r := range records {
		key := r.Namespace + " " + r.Name + " " + r.Addon
		if saved := want[key]; saved == nil || !maps.Equal(r.Entries, saved.Entries) || !reflect.DeepEqual(r.Header, saved.Header) {
			t.Errorf("%s was read with %+v and %d entries, which is not what was saved", key, r.Header, len(r.Entries))
		}
		if unsaved := save(t, r, r.Namespace, nil); len(unsaved) > 0 {
			t.Errorf("%s has %d unsaved parts just after it was read", key, len(unsaved))
		}
	}
}

func TestOneUnreadableSecretFailsAllRecords(t *testing.T) {
	const identity, restore = `"name": "demo", "addon": "app"`, "restore that Secret from a backup"
	for _, c := range []struct {
		name, content   string
		badChecksum     bool
		message, advice string
	}{
		{"an edit", `{"format": 1, ` + identity + `}`, true, "is damaged: its checksum does not match", restore},
		{"a newer format, whatever its checksum", `{"format": 2}`, true, "has format 2, and this version of bootstrap reads up to format 1", "upgrade bootstrap"},
		{"no format", `{` + identity + `}`, false, "is damaged: it has no format version", restore},
		{"cut JSON", `{"format": 1`, false, "is damaged: unexpected EOF", restore},
		{"an unknown field", `{"format": 1, "x": 1}`, false, `is damaged: json: unknown field "x"`, restore},
		{"another Secret's content", `{"format": 1, "part": 1, ` + identity + `}`, false, "is damaged: its content belongs to bootstrap.demo.app.1", restore},
		{"a nameless entry", `{"format": 1, "objects": [{"kind": "Pod"}], ` + identity + `}`, false, "is damaged: an entry has no kind or name", restore},
	} {
		t.Run(c.name, func(t *testing.T) {
			data := map[string][]byte{dataKey: []byte(c.content), checksumKey: checksum([]byte(c.content))}
			if c.badChecksum {
				data[checksumKey] = checksum(nil)
			}
			records, err := FromSecrets(append(save(t, recordWith("demo", "sound", 1), "state", nil), secretOf("state", "bootstrap.demo.app.0", data)))
			f, _ := errors.AsType[*event.Failure](err)
			if records != nil || f == nil || f.Message != "the record in Secret state/bootstrap.demo.app.0 "+c.message || !strings.HasPrefix(f.Advice, c.advice) {
				t.Errorf("got %d records and %#v, want %q with the advice %q", len(records), f, c.message, c.advice)
			}
		})
	}
}
