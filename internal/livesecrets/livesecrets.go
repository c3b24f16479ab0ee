// Package livesecrets learns the values that Secrets have in the cluster, so that the output can hide them.
package livesecrets

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/state"
)

// Observer teaches a redactor the values that Secrets have in the cluster, which may not be those of the config.
// It watches the run's requests, so that no reader of a Secret has to think of that.
type Observer struct {
	Secrets *redact.Redactor
	Client  *kube.Client
	seen    sync.Map // the manifest.ID of each Secret that was read whole
}

// secretPath matches the path of a Secret, with its namespace and name, or of a list of Secrets.
var secretPath = regexp.MustCompile(`/api/v1/(?:namespaces/([^/]+)/)?secrets(?:/([^/]+))?$`)

// Wrap wraps the run's transport.
func (o *Observer) Wrap(next http.RoundTripper) http.RoundTripper {
	return kube.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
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
			o.Read(request.Context(), []manifest.ID{manifest.NewID(manifest.Secret, path[1], path[2])})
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
		o.learn(body)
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
	Type     corev1.SecretType
	Data     map[string][]byte
	Items    []secretBody
}

// learn takes the server's answer to a request about Secrets.
func (o *Observer) learn(body []byte) {
	var answer secretBody
	_ = json.Unmarshal(body, &answer) // The reader of the answer reports it if it is malformed.
	for _, secret := range append(answer.Items, answer) {
		// Records are full of what the output must show, and revisions and Helm's releases are compressed.
		if state.IsOwnType(secret.Type) || secret.Type == "helm.sh/release.v1" {
			continue
		}
		o.Secrets.LearnNames(secret.Metadata.Namespace, secret.Metadata.Name)
		for _, value := range secret.Data {
			o.Secrets.LearnHeld(secret.Metadata.Namespace, string(value))
		}
		o.seen.Store(manifest.NewID(manifest.Secret, secret.Metadata.Namespace, secret.Metadata.Name), true)
	}
}

// Read reads those of the Secrets that the run has not read yet. One that can't be read is no reason to stop.
func (o *Observer) Read(ctx context.Context, ids []manifest.ID) {
	_ = parallel.Each(ids, func(id manifest.ID) error {
		if _, seen := o.seen.Load(id); !seen {
			_ = kube.RetryBestEffort(ctx, func(ctx context.Context) error {
				resource, err := o.Client.Resource(ctx, manifest.Secret.WithVersion("v1"))
				if err == nil {
					_, err = resource.Get(ctx, id.Namespace, id.Name)
				}
				return err
			})
		}
		return nil
	})
}
