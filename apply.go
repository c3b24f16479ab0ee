package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/condition"
	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/source"
)

// Manifests names the objects for [Apply]. Any of the three sources may be combined, and one is needed.
type Manifests struct {
	// YAML holds one or more documents, of YAML or JSON.
	YAML []byte
	// Paths are files, folders, globs and URLs.
	Paths []string
	// Kustomize is a folder to build as `kubectl kustomize` does.
	Kustomize string

	// Recursive also reads the folders inside the folders of Paths.
	Recursive bool
	// FS is where Paths and Kustomize are looked up. Nil means the disk.
	FS fs.FS
}

// Apply writes manifests by server-side apply, in an order that works, and waits until they are ready.
// As with kubectl, it keeps no record and prunes nothing.
func Apply(ctx context.Context, config *rest.Config, manifests Manifests, options ...Option) error {
	s, err := newSettings(options)
	if err != nil {
		return newInputError(ctx, err)
	}
	objects, err := project.Manifests{
		YAML: manifests.YAML, Paths: manifests.Paths, Kustomize: manifests.Kustomize, Recursive: manifests.Recursive,
		Files: source.Files{FS: manifests.FS}, Stdin: s.stdin,
	}.Read(ctx, s.cache(), s.run.Secrets)
	if err != nil {
		return newInputError(ctx, s.redacted(err))
	}
	var summary *Summary
	err = s.withRun(ctx, config, func(ctx context.Context, run *deploy.Run) (err error) {
		summary, err = run.Apply(ctx, objects, s.namespaces)
		return err
	})
	return cmp.Or(err, errorOfSummary(ctx, s.run.Secrets.Summary(summary)))
}

// Wait returns once the API server is up and each condition has held. What doesn't exist yet is waited for.
// A condition is written as under `wait_for`:
//
//	nodes=3
//	crd/certificates.cert-manager.io
//	deployment/web/shop=Available
//	pods -l k8s-app=kube-dns
func Wait(ctx context.Context, config *rest.Config, conditions []string, options ...Option) error {
	s, err := newSettings(options)
	var parsed []condition.Condition
	for _, line := range conditions {
		c, parseErr := condition.ParseLine(line)
		parsed, err = append(parsed, c), errors.Join(err, parseErr)
	}
	if err != nil {
		return newInputError(ctx, err)
	}
	return s.withRun(ctx, config, func(ctx context.Context, run *deploy.Run) error { return run.Wait(ctx, parsed, s.namespaces) })
}
