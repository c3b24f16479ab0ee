package snapshot

import (
	"net/http"
	"slices"
	"testing"
	"time"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/runtest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

func TestMain(m *testing.M) { ct.Main(m) }

// The values of take's argument wasWritten.
const firstRun, rerun = false, true

func take(e *runtest.Env, wasWritten bool, documents ...string) Snapshot {
	return Take(e.T.Context(), e.Runner.Client, e.Graph(e.Stack("app", documents...)).Nodes(), func(*graph.Node) bool { return wasWritten })
}

// configMaps returns one ConfigMap for each letter.
func configMaps(letters string) (documents []string) {
	for _, name := range letters {
		documents = append(documents, ct.ConfigMap(string(name), ""))
	}
	return documents
}

// expectEntries compares the entries, sorted by name, each as "NAME STATE".
func expectEntries(e *runtest.Env, s Snapshot, want ...string) {
	e.T.Helper()
	var lines []string
	for n, entry := range s {
		state := "unknown"
		if entry.Absent() {
			state = "absent"
		} else if entry.Known && entry.Metadata.Name == n.ID.Name {
			state = "present"
		}
		if entry.ParentGone {
			state += ", container gone"
		}
		lines = append(lines, n.ID.Name+" "+state)
	}
	slices.Sort(lines)
	e.ExpectLines("the entries", lines, want...)
}

func expectReads(e *runtest.Env, resource string, lists, gets int) {
	e.T.Helper()
	counts := map[string]int{}
	for _, r := range e.Proxy.Requests() {
		if r.Resource == resource {
			counts[r.Verb]++
		}
	}
	if counts["list"] != lists || counts["get"] != gets {
		e.T.Fatalf("the requests for %s are %v, want %d lists and %d gets", resource, counts, lists, gets)
	}
}

func forbidLists(e *runtest.Env) {
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.Verb == "list" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, req)
	})
}

// limitListsToOne makes a list of two objects longer than a page.
func limitListsToOne(e *runtest.Env) {
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.Verb == "list" {
			req.URL.RawQuery = "limit=1"
		}
		next.ServeHTTP(w, req)
	})
}

func TestFewObjectsAreReadOneByOne(t *testing.T) {
	e := runtest.New(t)
	e.Create(configMaps("ab")...)
	expectEntries(e, take(e, rerun, configMaps("abc")...), "a present", "b present", "c absent")
	expectReads(e, "configmaps", 0, 3)
}

func TestManyObjectsAreListedAndWhatTheListMissesIsRead(t *testing.T) {
	for name, c := range map[string]struct {
		fault func(*runtest.Env)
		gets  int
	}{
		"a whole list":     {func(*runtest.Env) {}, 0},
		"a partial list":   {limitListsToOne, 3},
		"a forbidden list": {forbidLists, 4},
	} {
		t.Run(name, func(t *testing.T) {
			e := runtest.New(t)
			e.Create(configMaps("ab")...)
			ct.Must(t, e.Runner.Client.Ready(t.Context())) // Or a 403 would be checked by a second request.
			c.fault(e)
			expectEntries(e, take(e, firstRun, configMaps("abcd")...), "a present", "b present", "c absent", "d absent")
			expectReads(e, "configmaps", 1, c.gets)
		})
	}
}

func TestObjectsOfAnAbsentNamespaceOrCRDAreAbsentWithNoRead(t *testing.T) {
	e := runtest.New(t)
	s := take(e, firstRun, ct.Namespace("$N-new"), ct.ConfigMap("a, namespace: $N-new", ""), ct.WidgetCRD, ct.Widget("b", ""))
	expectEntries(e, s, "a absent, container gone", "b absent, container gone", "$N-new absent", "widgets.$N.test absent")
	expectReads(e, "configmaps", 0, 0)
	expectReads(e, "widgets", 0, 0)
}

func TestAbsentNamespaceOutsideTheRunProvesNoAbsence(t *testing.T) {
	e := runtest.New(t)
	expectEntries(e, take(e, rerun, ct.ConfigMap("a, namespace: $N-absent", "")), "a unknown, container gone")
}

func TestUnservedKindIsUnknown(t *testing.T) {
	e := runtest.New(t)
	expectEntries(e, take(e, rerun, ct.Widget("a", "")), "a unknown")
}

func TestWhatIsTerminatingIsUnknown(t *testing.T) {
	e := runtest.New(t)
	documents := []string{ct.ConfigMap("a, finalizers: [a.test/hold]", ""), ct.Namespace("$N-old"), ct.ConfigMap("b, namespace: $N-old, finalizers: [a.test/hold]", "")}
	e.Create(documents...)
	e.StartDeleting(ct.InNamespace(ct.ConfigMaps, "a"))
	e.StartDeleting(ct.InCluster(ct.Namespaces, "$N-old"))
	expectEntries(e, take(e, rerun, documents...), "a unknown", "b unknown, container gone", "$N-old unknown")
}

func TestWhatAUserMayNotReadIsUnknown(t *testing.T) {
	e := runtest.New(t)
	client, err := kube.NewClient(e.UserConfig("$N"), kube.Hooks{})
	ct.Must(t, err)
	defer client.Close()
	e.Runner.Client = client
	expectEntries(e, take(e, firstRun, configMaps("abcd")...), "a unknown", "b unknown", "c unknown", "d unknown")
}

func TestOldAbsenceIsKeptOnlyIfANewListConfirmsIt(t *testing.T) {
	for name, c := range map[string]struct {
		names string
		old   bool
		fault func(*runtest.Env)
		want  []string
		lists int // after the snapshot's own
	}{
		"recent":           {names: "abcd", want: []string{"a absent", "b absent", "c absent", "d absent"}},
		"old and few":      {names: "ac", old: true, want: []string{"a unknown", "c unknown"}},
		"old and many":     {names: "abcd", old: true, want: []string{"a unknown", "b unknown", "c absent", "d absent"}, lists: 1},
		"a partial list":   {names: "abcd", old: true, fault: limitListsToOne, want: []string{"a unknown", "b unknown", "c unknown", "d unknown"}, lists: 1},
		"a forbidden list": {names: "abcd", old: true, fault: forbidLists, want: []string{"a unknown", "b unknown", "c unknown", "d unknown"}, lists: 1},
	} {
		t.Run(name, func(t *testing.T) {
			e := runtest.New(t)
			s := take(e, firstRun, configMaps(c.names)...)
			resource, err := e.Runner.Client.Resource(t.Context(), manifest.ConfigMap.WithVersion("v1"))
			ct.Must(t, err)
			ct.Must(t, e.Runner.Client.Ready(t.Context()))
			e.Create(configMaps("ab")...)
			if c.fault != nil {
				c.fault(e)
			}
			before := len(e.Proxy.Requests())
			for n, entry := range s {
				if entry.takenAt = time.Now(); c.old {
					entry.takenAt = entry.takenAt.Add(-2 * maxAge)
				}
				entry.RecheckAbsence(t.Context(), resource, n.ID)
			}
			expectEntries(e, s, c.want...)
			if requests := e.Proxy.Requests()[before:]; len(requests) != c.lists {
				t.Fatalf("the requests are %v, want %d", requests, c.lists)
			}
		})
	}
}
