package testcluster

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// Request is one request that reached a Proxy.
type Request struct {
	Method string
	Path   string
	Query  url.Values

	// Verb is as in RBAC: get, list, watch, create, update, patch, delete or
	// deletecollection. A server-side apply is a patch.
	Verb                                  string
	Group, Version, Resource, Subresource string
	// Namespace is empty for a Namespace itself. The Name of a create comes from its body.
	Namespace, Name string

	IsWatch bool
	// IsWrite is false for a dry run.
	IsWrite     bool
	IsDiscovery bool

	// Status is 0 until a header is sent, and stays 0 if the reply is lost.
	Status int
	// End is zero while the request is in flight.
	Start, End time.Time
}

func parseRequest(req *http.Request) Request {
	r := Request{Method: req.Method, Path: req.URL.Path, Query: req.URL.Query()}
	r.parsePath()
	r.Verb = r.verb()
	r.IsWatch = r.Verb == "watch"
	r.IsWrite = r.Resource != "" && r.Method != http.MethodGet && r.Method != http.MethodHead && !r.Query.Has("dryRun")
	if r.Verb == "create" && r.Name == "" {
		r.Name = nameInBody(req)
	}
	return r
}

func (r *Request) parsePath() {
	parts := strings.Split(strings.Trim(r.Path, "/"), "/")
	next := func() (part string) {
		if len(parts) > 0 {
			part, parts = parts[0], parts[1:]
		}
		return part
	}
	switch next() {
	case "apis":
		r.Group = next()
	case "api":
	default:
		return
	}
	r.Version = next()
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		r.Namespace, parts = parts[1], parts[2:]
	}
	r.Resource, r.Name, r.Subresource = next(), next(), next()
	r.IsDiscovery = r.Resource == "" && r.Method == http.MethodGet
}

func (r *Request) verb() string {
	isCollection := r.Resource != "" && r.Name == ""
	switch watch := r.Query.Get("watch"); {
	case r.Method == http.MethodPost:
		return "create"
	case r.Method == http.MethodPut:
		return "update"
	case r.Method == http.MethodDelete && isCollection:
		return "deletecollection"
	case r.Method == http.MethodGet && isCollection && (watch == "true" || watch == "1"):
		return "watch"
	case r.Method == http.MethodGet && isCollection:
		return "list"
	}
	return strings.ToLower(r.Method)
}

// nameInBody leaves the body readable.
func nameInBody(req *http.Request) string {
	body, err := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	if err != nil {
		return ""
	}
	var partial metav1.PartialObjectMetadata
	if json.Unmarshal(body, &partial) == nil {
		return partial.Name
	}
	// Typed clients send protobuf.
	decoded, _, _ := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if object, ok := decoded.(metav1.Object); ok {
		return object.GetName()
	}
	return ""
}
