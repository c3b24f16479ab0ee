package deploy

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/state"
)

// liveSecrets teaches a redactor the values that Secrets have in the cluster, which may not be those of the config.
// It watches the run's requests, so that no reader of a Secret has to think of that.
type liveSecrets struct {
	secrets *redact.Redactor
	client  *kube.Client
	seen    sync.Map // the manifest.ID of each Secret that was read whole
}

// secretPath matches the path of a Secret, with its namespace and name, or of a list of Secrets.
var secretPath = regexp.MustCompile(`/api/v1/(?:namespaces/([^/]+)/)?secrets(?:/([^/]+))?$`)

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// observe wraps the run's transport.
func (l *liveSecrets) observe(next http.RoundTripper) http.RoundTripper {
	return roundTripperFunc(func(request *http.Request) (*http.Response, error) {
		if !strings.Contains(request.URL.Path, "/secrets") {
			return next.RoundTrip(request)
		}
		path := secretPath.FindStringSubmatch(request.URL.Path)
		// Only the lists of records and of Helm's releases have a selector.
		query := request.URL.Query()
		if path == nil || query.Has("watch") || query.Has("labelSelector") || (request.Method != http.MethodGet && strings.HasPrefix(path[2], recordPrefix)) {
			return next.RoundTrip(request)
		}
		if request.Method == http.MethodDelete { // A webhook's denial or warning may quote what is being deleted.
			l.read(request.Context(), []manifest.ID{manifest.NewID(manifest.Secret, path[1], path[2])})
		}
		// The answer to a write counts too: it has what a delete hook has rendered, and what a webhook has put in.
		response, err := next.RoundTrip(request)
		if err != nil || !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") || strings.Contains(request.Header.Get("Accept"), "PartialObjectMetadata") {
			return response, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		l.learn(body)
		copied := *response
		copied.Body = io.NopCloser(bytes.NewReader(body))
		return &copied, nil
	})
}

// recordPrefix starts the name of each Secret that holds a record.
const recordPrefix = "bootstrap."

// secretBody is the part of a Secret, or of a list of them, that matters here.
type secretBody struct {
	Metadata struct{ Namespace, Name string }
	Type     string
	Data     map[string][]byte
	Items    []secretBody
}

// learn takes the server's answer to a request about Secrets.
func (l *liveSecrets) learn(body []byte) {
	var answer secretBody
	_ = json.Unmarshal(body, &answer) // The reader of the answer reports it if it is malformed.
	for _, secret := range append(answer.Items, answer) {
		// Records are full of what the output must show, and Helm's are compressed.
		if secret.Type == "bootstrap/record" || secret.Type == string(state.JournalType) || secret.Type == "helm.sh/release.v1" {
			continue
		}
		l.secrets.LearnNames(secret.Metadata.Namespace, secret.Metadata.Name)
		for _, value := range secret.Data {
			l.secrets.Learn(string(value))
		}
		l.seen.Store(manifest.NewID(manifest.Secret, secret.Metadata.Namespace, secret.Metadata.Name), true)
	}
}

// read reads those of the Secrets that the run has not read yet. One that can't be read is no reason to stop.
func (l *liveSecrets) read(ctx context.Context, ids []manifest.ID) {
	_ = parallel.Each(ids, func(id manifest.ID) error {
		if _, seen := l.seen.Load(id); !seen {
			_ = kube.RetryBestEffort(ctx, func(ctx context.Context) error {
				resource, err := l.client.Resource(ctx, manifest.Secret.WithVersion("v1"))
				if err == nil {
					_, err = resource.Get(ctx, id.Namespace, id.Name)
				}
				return err
			})
		}
		return nil
	})
}

// secretsThatMayDiffer lists the config's Secrets that may hold other values than were rendered.
func secretsThatMayDiffer(w *work) []manifest.ID {
	var ids []manifest.ID
	rendered, changesAnObject := map[manifest.ID]bool{}, false
	for _, o := range w.objects() {
		decided, isDecided := w.decided[o]
		changes := !o.Snapshot.Absent() && (!isDecided || !decided.decision.NeedsNoWrite())
		changesAnObject = changesAnObject || changes
		if o.Desired.Is(manifest.Secret) {
			if rendered[o.Node.ID] = true; changes || (!o.Snapshot.Absent() && (o.Node.CreateOnly || isFilledByOthers(o.Desired.Object))) {
				ids = append(ids, o.Node.ID)
			}
		}
	}
	// The rest of the recorded Secrets are leaving, are hooks, or belong to addons outside the run.
	// Their values can only show as the former state of an object that changes.
	if !changesAnObject {
		return ids
	}
	for _, other := range w.graph.Others {
		for _, n := range other.Nodes {
			if rec := w.records[other.Name]; rec != nil && n.ID.GroupKind() == manifest.Secret && !n.CreateOnly {
				desired := payload.Prepare(n.Object)
				rendered[n.ID] = rendered[n.ID] || (rec.Entries[n.ID].Hash == desired.Hash && !isFilledByOthers(desired.Object))
			}
		}
	}
	for _, rec := range w.records {
		for id := range rec.Entries {
			if id.GroupKind() == manifest.Secret && !rendered[id] {
				ids = append(ids, id)
			}
		}
	}
	slices.SortFunc(ids, manifest.ID.Compare)
	return slices.Compact(ids)
}

// isFilledByOthers reports whether a prepared Secret is a placeholder, as a whole or in one of its keys.
func isFilledByOthers(secret map[string]any) bool {
	data := manifest.Map(secret, "data")
	for _, value := range data {
		if value == nil || value == "" {
			return true
		}
	}
	return len(data) == 0
}
