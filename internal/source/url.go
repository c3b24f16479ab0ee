package source

import (
	"context"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
)

// URL reads the manifests at an address. sum may be empty.
func URL(ctx context.Context, cache *download.Cache, address, sum string) ([]*manifest.Object, error) {
	data, err := cache.Pinned(ctx, address, sum)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Parse(download.Redact(address), data)
	return nonEmpty(download.Redact(address), objects, err)
}
