package project

import (
	"bytes"
	"context"
	"errors"
	"io"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/source"
)

// Manifests names the objects of `bootstrap apply`, which has no config.
type Manifests struct {
	YAML      []byte
	Paths     []string // files, folders, globs and URLs
	Recursive bool
	Kustomize string

	Files source.Files
	Stdin io.Reader // what the path Stdin names, if not nil
}

// Read gives the objects of all the sources. secrets learns them, and the credentials in the URLs.
func (m Manifests) Read(ctx context.Context, cache *download.Cache, secrets *redact.Redactor) ([]*manifest.Object, error) {
	if len(m.YAML) == 0 && len(m.Paths) == 0 && m.Kustomize == "" {
		return nil, errors.New("there are no manifests to apply")
	}
	objects, err := manifest.ParseEach(m.Paths, func(path string) ([]*manifest.Object, error) {
		secrets.LearnSettings(path)
		switch {
		case path == Stdin && m.Stdin != nil:
			return source.ReadUntil(ctx, stdinName, func() ([]*manifest.Object, error) { return source.Stream(stdinName, m.Stdin) })
		case download.IsURL(path):
			return source.URL(ctx, cache, path, "")
		}
		return m.Files.Until(ctx).Manifests(path, m.Recursive)
	})
	add := func(more []*manifest.Object, moreErr error) {
		objects, err = append(objects, more...), errors.Join(err, moreErr)
	}
	if len(m.YAML) > 0 {
		add(source.Stream("(YAML)", bytes.NewReader(m.YAML)))
	}
	if m.Kustomize != "" {
		add(m.Files.Kustomize(ctx, cache, m.Kustomize))
	}
	for _, o := range objects {
		secrets.LearnObject(o.Object)
	}
	return objects, err
}
