package mirror

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"example.com/bootstrap/internal/download"
)

// manifest is an image's manifest, or an index of such. Its bytes are never encoded anew, so its digest survives.
type manifest struct {
	v1.Descriptor
	raw      []byte
	children []v1.Descriptor // of an index
	blobs    []v1.Descriptor // of an image: its config first, and then its layers
}

// parseManifest takes the digest of raw with the hash algorithm of want, or with sha256 if that is zero.
func parseManifest(raw []byte, want v1.Hash) (manifest, error) {
	var fields struct {
		SchemaVersion     int
		MediaType         types.MediaType
		Config            *v1.Descriptor
		Layers, Manifests []v1.Descriptor
	}
	if err := json.Unmarshal(raw, &fields); err != nil {
		return manifest{}, download.Permanent(fmt.Errorf("its manifest is not valid: %w", err))
	}
	if fields.SchemaVersion != 2 {
		return manifest{}, download.Permanent(errors.New("its manifest is neither OCI's nor Docker's schema 2"))
	}
	// Only OCI's formats may leave their type out.
	m, implied := manifest{raw: raw, children: fields.Manifests}, types.OCIImageIndex
	if fields.Config != nil {
		m.blobs, implied = append([]v1.Descriptor{*fields.Config}, fields.Layers...), types.OCIManifestSchema1
	}
	digest, err := digestOf(bytes.NewReader(raw), cmp.Or(want.Algorithm, "sha256"))
	m.Descriptor = v1.Descriptor{MediaType: cmp.Or(fields.MediaType, implied), Digest: digest, Size: int64(len(raw))}
	return m, err
}

// contents is all that makes up an image, for every platform that its root lists.
type contents struct {
	manifests []manifest // each after those that it lists, which is the order that a registry accepts them in
	blobs     []v1.Descriptor
}

func (c contents) root() manifest { return c.manifests[len(c.manifests)-1] }

// size is that of the blobs.
func (c contents) size() (total int64) {
	for _, blob := range c.blobs {
		total += blob.Size
	}
	return total
}

// contentsOf follows a manifest to all that it needs, and gets the manifests that an index lists from read.
func contentsOf(root manifest, read func(v1.Hash) (manifest, error)) (contents, error) {
	var c contents
	seen := map[v1.Hash]bool{}
	var visit func(manifest) error
	visit = func(m manifest) error {
		for _, part := range slices.Concat(m.blobs, m.children) {
			switch {
			case part.Digest == v1.Hash{}:
				return errors.New("its manifest lists a part with no digest")
			case seen[part.Digest]:
			case part.MediaType.IsImage() || part.MediaType.IsIndex():
				child, err := read(part.Digest)
				if err == nil {
					err = visit(child)
				}
				if err != nil {
					return err
				}
			case part.MediaType.IsDistributable(): // Registries don't hold the others, which are base layers of Windows.
				c.blobs = append(c.blobs, part)
			}
			seen[part.Digest] = true
		}
		c.manifests = append(c.manifests, m)
		return nil
	}
	err := visit(root)
	return c, err
}
