package state

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/runtest"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

func TestMain(m *testing.M) { ct.Main(m) }

// storeOf returns the Store of the config named "demo", in the namespace $N.
func storeOf(e *runtest.Env) *Store {
	return &Store{Client: e.Runner.Client, Namespace: e.Name, Name: "demo"}
}

// acquire takes a Lock until the test ends.
func acquire(e *runtest.Env, lock *Lock) (context.Context, record.Set) {
	e.T.Helper()
	ctx, records, err := lock.Acquire(e.T.Context(), e.Runner)
	ct.Must(e.T, err)
	e.T.Cleanup(func() { lock.Release(ctx) })
	return ctx, records
}

// recordOf returns a record of the addon "app" with that many entries.
func recordOf(config string, entries int) *record.Record {
	r := record.New(config, "app")
	for i := range entries {
		id := manifest.NewID(manifest.ConfigMap, "web", fmt.Sprintf("c%04d", i))
		r.Entries[id] = record.Entry{ID: id, UID: "uid", Hash: "hash"}
	}
	return r
}

func secretWrites(e *runtest.Env) (lines []string) {
	for _, r := range e.Proxy.Requests() {
		if r.IsWrite && r.Resource == "secrets" {
			lines = append(lines, r.Verb+" "+r.Name)
		}
	}
	return lines
}

func TestSavedRecordIsLoadedAndOnlyItsChangedPartsAreWritten(t *testing.T) {
	e := runtest.New(t)
	store := storeOf(e)
	lock := store.NewLock()
	ctx, _ := acquire(e, lock)
	r := recordOf("demo", 1001)
	r.Version = "1.0"
	// save checks the writes of a save, and then goes on with the record as the next run would load it.
	save := func(writes ...string) {
		t.Helper()
		before := len(secretWrites(e))
		ct.Must(t, lock.Save(ctx, e.Waiter("app"), r))
		e.ExpectLines("the writes", secretWrites(e)[before:], writes...)
		records, err := store.Load(ctx)
		ct.Must(t, err)
		loaded := records.Ensure("demo", "app")
		if !maps.Equal(loaded.Entries, r.Entries) || (len(r.Entries) > 0 && !reflect.DeepEqual(loaded.Header, r.Header)) {
			t.Fatalf("loaded %d entries and %+v, want %d and %+v", len(loaded.Entries), loaded.Header, len(r.Entries), r.Header)
		}
		r = loaded
	}
	save("patch bootstrap.demo.app.0", "patch bootstrap.demo.app.1", "patch bootstrap.demo.app.2")
	first := ct.InNamespace(ct.Secrets, "bootstrap.demo.app.0")
	e.ExpectField(first, "bootstrap/record", "type")
	e.ExpectField(first, "map[bootstrap/addon:app bootstrap/name:demo]", "metadata", "labels")
	save()
	delete(r.Entries, r.Sorted()[600].ID)
	save("patch bootstrap.demo.app.1")
	e.Delete(first) // A part that is gone already is no error.
	clear(r.Entries)
	save("delete bootstrap.demo.app.0", "delete bootstrap.demo.app.1", "delete bootstrap.demo.app.2")
}

func TestRecordsOfOtherConfigsAreKeptApart(t *testing.T) {
	e := runtest.New(t)
	for _, s := range []struct{ namespace, config string }{{"$N", "demo"}, {"$N", "$N-near"}, {"$N-state", "$N-far"}, {"$N-state", "demo"}} {
		store := &Store{Client: e.Runner.Client, Namespace: e.Expand(s.namespace), Name: e.Expand(s.config)}
		lock := store.NewLock()
		ctx, _ := acquire(e, lock)
		ct.Must(t, lock.Save(ctx, e.Waiter("app"), recordOf(store.Name, 1)))
	}
	e.Create(ct.Object("v1", "Secret", "no-record, labels: {bootstrap/name: demo}", ""))
	store := storeOf(e)
	if own, err := store.Read(t.Context(), e.Runner); err != nil || len(own) != 1 || own["app"].Name != "demo" {
		t.Fatalf("the config's own records are %v, %v", own, err)
	}
	expectOthers := func(want ...string) {
		t.Helper()
		var names []string
		e.Eventually("the other records", func() bool { // A new Role takes a moment to apply.
			others, err := store.LoadOthers(t.Context())
			for _, r := range others {
				if strings.HasPrefix(r.Namespace, e.Name) {
					names = append(names, r.Name)
				}
			}
			return err == nil
		})
		slices.Sort(names)
		e.ExpectLines("the other configs", names, want...)
	}
	expectOthers("demo", "$N-far", "$N-near")
	store.Client = userClient(e, ct.Role("Role", "list", ct.Rule(`""`, "secrets", "list")), ct.Binding("Role", "list", "list", "kind: User, name: $N"))
	expectOthers("$N-near")
}

func userClient(e *runtest.Env, rbac ...string) *kube.Client {
	client, err := kube.NewClient(e.UserConfig("$N", rbac...), kube.Hooks{})
	ct.Must(e.T, err)
	e.T.Cleanup(client.Close)
	return client
}

func TestForbiddenNamespaceNamesTheWayOut(t *testing.T) {
	e := runtest.New(t)
	e.Runner.Client = userClient(e)
	_, readErr := storeOf(e).Read(t.Context(), e.Runner)
	_, _, lockErr := storeOf(e).NewLock().Acquire(t.Context(), e.Runner)
	for _, err := range []error{readErr, lockErr} {
		if !kube.IsPermanent(err) || !strings.Contains(err.Error(), "the Lease in namespace "+e.Name) || !strings.Contains(kube.Advice(err), "state_namespace") {
			t.Errorf("got %v", err)
		}
	}
}

func TestDamagedRecordFailsAcquireAndFreesTheLease(t *testing.T) {
	e := runtest.New(t)
	e.Create(ct.Object("v1", "Secret", "bootstrap.demo.app.0, labels: {bootstrap/name: demo}", "type: bootstrap/record, stringData: {record: garbage}"))
	if _, _, err := storeOf(e).NewLock().Acquire(t.Context(), e.Runner); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Fatalf("got %v", err)
	}
	expectHolder(e, "")
}
