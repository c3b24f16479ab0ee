package project

import (
	"bytes"
	"context"
	"errors"
	"io"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/sops"
	"example.com/bootstrap/internal/source"
)

// Manifests names the objects of `bootstrap apply`, which has no config.
type Manifests struct {
	YAML      []byte
	Paths     []string // files, folders, globs and URLs
	Recursive bool
	Kustomize string

	Files source.Files
	Stdin io.Reader // what the path config.Stdin names, if not nil
}

// Read gives the objects of all the sources. secrets learns them, what sops has decrypted, and the credentials in the URLs.
func (m Manifests) Read(ctx context.Context, cache *download.Cache, secrets *redact.Redactor) ([]*manifest.Object, error) {
	if len(m.YAML) == 0 && len(m.Paths) == 0 && m.Kustomize == "" {
		return nil, errors.New("there are no manifests to apply")
	}
	files := m.Files.Until(ctx)
	files.Sops = &sops.Decrypter{}
	objects, err := manifest.ParseEach(m.Paths, func(path string) ([]*manifest.Object, error) {
		secrets.LearnSettings(path)
		switch {
		case path == config.Stdin && m.Stdin != nil:
			return source.ReadUntil(ctx, config.StdinName, func() ([]*manifest.Object, error) { return files.Stream(config.StdinName, m.Stdin) })
		case download.IsURL(path):
			return files.URL(ctx, cache, path, "")
		}
		return files.Manifests(path, m.Recursive)
	})
	add := func(more []*manifest.Object, moreErr error) {
		objects, err = append(objects, more...), errors.Join(err, moreErr)
	}
	if len(m.YAML) > 0 {
		add(files.Stream("(YAML)", bytes.NewReader(m.YAML)))
	}
	if m.Kustomize != "" {
		add(files.Kustomize(ctx, cache, m.Kustomize))
	}
	files.Sops.Teach(secrets)
	for _, o := range objects {
		secrets.LearnObject(o.Object)
	}
	return objects, err
}
