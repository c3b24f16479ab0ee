package prune

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/record"
)

func TestManyRemovalsShareOneBoundOnRequests(t *testing.T) {
	e := newEnv(t)
	var outcomes []string
	for a := range 8 {
		rec := e.records.Ensure(demo.Name, fmt.Sprint("app", a))
		for i := range parallel.Limit {
			id := e.ID(manifest.ConfigMap, fmt.Sprint("gone-", a, "-", i))
			rec.Entries[id] = record.Entry{ID: id, UID: "uid"}
		}
		outcomes = append(outcomes, rec.Addon+" removed map[]")
	}
	var mu sync.Mutex
	var inFlight, most int
	count := func(step int) int {
		mu.Lock()
		defer mu.Unlock()
		inFlight += step
		most = max(most, inFlight)
		return most
	}
	released := make(chan struct{})
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.Resource == "configmaps" {
			count(1)
			select {
			case <-released:
			case <-req.Context().Done():
			}
			count(-1)
		}
		next.ServeHTTP(w, req)
	})
	expect := e.start(t.Context(), e.remover(false))
	e.Eventually("as many requests as are allowed", func() bool { return count(0) >= parallel.Limit })
	e.Find(ct.InNamespace(ct.ConfigMaps, "any")) // A round trip gives further requests the time to arrive.
	close(released)

	if expect(outcomes...); count(0) > parallel.Limit {
		t.Errorf("%d requests were under way at once, want %d at most", count(0), parallel.Limit)
	}
}
