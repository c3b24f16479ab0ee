package source

import (
	"context"
	"fmt"

	"bootstrap/internal/download"
	"bootstrap/internal/manifest"
)

// URL reads the manifests at an address. With no sum to check them against, it warns and gives theirs.
func URL(ctx context.Context, cache *download.Cache, address, sum string) ([]*manifest.Object, error) {
	item, shown := download.URL(address, nil, nil), download.Redact(address)
	item.SHA256 = sum
	data, err := cache.Get(ctx, item)
	if err != nil {
		return nil, err
	}
	if sum == "" {
		cache.Warn(fmt.Sprintf("%s is not pinned, so it can change between runs; its sha256 is %s", shown, download.Sum(data)))
	}
	objects, err := manifest.Parse(shown, data)
	return nonEmpty(shown, objects, err)
}
