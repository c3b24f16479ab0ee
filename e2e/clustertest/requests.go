package clustertest

import (
	"fmt"
	"net/http"
	"strings"

	"example.com/bootstrap/e2e/testcluster"
)

// IsBookkeeping reports whether a request is about the Secrets of bootstrap's state or its Lease, or asks who made a revision.
func IsBookkeeping(r testcluster.Request) bool {
	return r.Resource == "selfsubjectreviews" || (strings.HasPrefix(r.Name, "bootstrap.") && (r.Resource == "leases" || r.Resource == "secrets"))
}

// Writes lists the proxy's writes to a resource such as "configmaps", or for "" to every resource.
// It leaves out the records and the Lease.
func (e *Env) Writes(resource string) []testcluster.Request {
	var found []testcluster.Request
	for _, r := range e.Proxy.Requests() {
		if r.IsWrite && !IsBookkeeping(r) && (resource == "" || r.Resource == resource) {
			found = append(found, r)
		}
	}
	return found
}

// ExpectWrites checks how many requests Writes lists.
func (e *Env) ExpectWrites(resource string, want int) {
	e.T.Helper()
	if got := e.Writes(resource); len(got) != want {
		var lines []string
		for _, r := range got {
			lines = append(lines, fmt.Sprintf("%s %s: %d", r.Method, r.Path, r.Status))
		}
		e.T.Fatalf("%d writes to %q, want %d:\n%s", len(got), resource, want, strings.Join(lines, "\n"))
	}
}

// ExpectOrder checks the order of the first write with the given verb to each resource.
func (e *Env) ExpectOrder(verb string, resources ...string) {
	e.T.Helper()
	var previous testcluster.Request
	for _, resource := range resources {
		var first *testcluster.Request
		for _, r := range e.Writes(resource) {
			if first == nil && r.Verb == verb {
				first = &r
			}
		}
		if first == nil {
			e.T.Fatalf("no %s of %s", verb, resource)
		}
		if first.Start.Before(previous.Start) {
			e.T.Fatalf("%s of %s came before that of %s", verb, resource, previous.Resource)
		}
		previous = *first
	}
}

// Hold keeps matching requests in the proxy until release is called. A held request is already in the proxy's log.
func (e *Env) Hold(matches func(testcluster.Request) bool) (release func()) {
	released := make(chan struct{})
	e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if matches(r) {
			select {
			case <-released:
			case <-req.Context().Done():
				return
			}
		}
		next.ServeHTTP(w, req)
	})
	return func() { close(released) }
}

// HoldWrites holds the writes to a resource, apart from those to the records and the Lease.
func (e *Env) HoldWrites(resource string) (release func()) {
	return e.Hold(func(r testcluster.Request) bool { return r.IsWrite && r.Resource == resource && !IsBookkeeping(r) })
}

// Refuse answers a request with a Status of failure, as the API server does.
func Refuse(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d, "message": %q}`, code, message)
}
