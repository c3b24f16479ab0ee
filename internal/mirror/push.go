package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"example.com/bootstrap/internal/failure"
)

// pusher copies images from the cache to their targets.
type pusher struct {
	Options
	client    *client
	layout    layout
	transfers *transfers
	// holders has, for each placedBlob, a name.Reference in a repository that holds it. The registry is asked to take
	// the blob from there for its other repositories.
	holders sync.Map
}

type placedBlob struct {
	host   string
	digest v1.Hash
}

// Push copies the inventory's images from the cache to the names that `up` gives them, except what is there already.
// It only reads the cache. A fault of the config or the cache is a failure.InputError, and one of a registry is not.
func Push(ctx context.Context, inventory *Inventory, o Options) (Images, error) {
	p := &pusher{Options: o, transfers: newTransfers()}
	routes, routesErr := p.targets(inventory)
	var clientErr, layoutErr error
	p.client, clientErr = newClient(o)
	p.layout, layoutErr = layoutIn(o.CacheDir)
	if err := errors.Join(routesErr, clientErr, layoutErr); err != nil {
		return nil, failure.Input(err)
	}
	cached, err := p.readCache(ctx, routes)
	if err != nil {
		return nil, failure.Input(err)
	}
	results := make(Images, len(routes))
	failed := func(r route) string { return "cannot push " + r.target.String() }
	err = eachRoute(ctx, routes, failed, func(i int, r route) error {
		copied, err := p.push(ctx, r.target, cached[i])
		results[i] = resultOf(r, cached[i], copied)
		results[i].Target = r.target.String()
		return err
	})
	if err == nil {
		// Tags beside digests come last and one by one, so that they never take a tag from an image that needs it.
		var turn sync.Mutex
		err = eachRoute(ctx, routes, failed, func(i int, r route) error {
			turn.Lock()
			defer turn.Unlock()
			return p.addTag(ctx, r.target, cached[i].root())
		})
	}
	if isCacheError(err) {
		err = failure.Input(err)
	}
	return results, err
}

// targets lists the routes that end in an image_repository, one for each name there.
func (p *pusher) targets(inventory *Inventory) ([]route, error) {
	hasRepository := false
	var without []user
	for u, users := range inventory.users {
		if hasRepository = hasRepository || (u.chosen && u.repository != ""); u.chosen && u.repository == "" {
			without = append(without, users...)
		}
	}
	if len(without) > 0 && !hasRepository {
		return nil, errors.New("there is nowhere to push to; set `image_repository` in the config, as in `image_repository: registry.example.com/k8s`")
	} else if len(without) > 0 {
		p.Emit.Warnf("", nil, "%s: the images are not pushed, as no image_repository applies to them", describe(without))
	}
	routes, err := p.routes(inventory)
	routes = slices.DeleteFunc(routes, func(r route) bool { return !r.hasTarget() })
	return merge(routes, func(r route) string { return r.target.tagged() + "@" + r.target.digest }), err
}

// readCache finds every image in the cache before any is pushed. A blob's content is checked later, as it is sent.
func (p *pusher) readCache(ctx context.Context, routes []route) ([]contents, error) {
	listed, err := p.layout.readIndex()
	if err != nil {
		return nil, err
	}
	cached := make([]contents, len(routes))
	err = eachRoute(ctx, routes, func(r route) string { return "cannot push " + r.source.String() }, func(i int, r route) (err error) {
		if cached[i], err = p.layout.contents(listed, r.source); err != nil {
			return err
		}
		for _, blob := range cached[i].blobs {
			if err := p.layout.checkSize(blob); err != nil {
				return err
			}
		}
		return nil
	})
	return cached, err
}

// push sends an image, unless the target has it. The name is written last, so that it never stands for half an image.
func (p *pusher) push(ctx context.Context, target address, c contents) (copied bool, _ error) {
	root := c.root()
	before, err := p.client.digestAt(ctx, target, target.identifier())
	if err != nil || before == root.Digest {
		return false, err
	}
	meter := newProgress(p.Emit, "pushing "+target.String(), c)
	if err := p.transfers.each(ctx, c.blobs, func(ctx context.Context, blob v1.Descriptor) error { return p.pushBlob(ctx, target, blob, meter) }); err != nil {
		return false, err
	}
	for _, m := range c.manifests {
		identifier := m.Digest.String()
		if m.Digest == root.Digest {
			identifier = target.identifier()
		}
		if err := p.pushManifest(ctx, target, identifier, m); err != nil {
			return false, err
		}
	}
	switch after, err := p.client.digestAt(ctx, target, target.identifier()); {
	case err != nil:
		return false, err
	case after != root.Digest && after != v1.Hash{}:
		return false, fmt.Errorf("the registry serves it with the digest %s, not %s", after, root.Digest)
	case before != v1.Hash{}:
		p.Emit.Warnf("", nil, "%s stood for %s before, and has been replaced", target, before)
	}
	p.Emit.Infof("", nil, "pushed %s", target)
	return true, nil
}

// addTag gives an image that is named by tag and digest its tag too, unless the registry has that tag. Nodes go by
// the digest alone, but many registries delete what has no tag.
func (p *pusher) addTag(ctx context.Context, target address, root manifest) error {
	if target.tag == "" || target.digest == "" {
		return nil
	}
	if taken, err := p.client.digestAt(ctx, target, target.tag); err != nil || taken != (v1.Hash{}) {
		return err
	}
	return p.pushManifest(ctx, target, target.tag, root)
}

func (p *pusher) pushManifest(ctx context.Context, target address, identifier string, m manifest) error {
	return p.client.try(ctx, target, stallLimit, func(ctx context.Context, repository name.Repository, _ func()) error {
		return p.client.pusher.Put(ctx, referenceIn(repository, identifier), rawManifest{m.raw, m.MediaType})
	})
}

// pushBlob sends a blob. The library first asks whether the repository has it.
func (p *pusher) pushBlob(ctx context.Context, target address, blob v1.Descriptor, meter *progress) error {
	return p.client.try(ctx, target, uploadStallLimit, func(ctx context.Context, repository name.Repository, moved func()) error {
		layer, err := partial.CompressedToLayer(cachedBlob{blob, func() (io.ReadCloser, error) {
			content, err := p.layout.open(blob)
			return readCloser{meter.watch(blob, content, moved), content}, err
		}})
		if err != nil {
			return err
		}
		placed := placedBlob{target.host, blob.Digest}
		if holder, found := p.holders.Load(placed); found {
			layer = &remote.MountableLayer{Layer: layer, Reference: holder.(name.Reference)}
		}
		if err := p.client.pusher.Upload(ctx, repository, layer); err != nil {
			return err
		}
		p.holders.LoadOrStore(placed, repository.Digest(blob.Digest.String()))
		meter.finish(blob)
		return nil
	})
}

// rawManifest and cachedBlob give the library the cache's bytes as they are.
type (
	rawManifest struct {
		raw       []byte
		mediaType types.MediaType
	}
	cachedBlob struct {
		descriptor v1.Descriptor
		open       func() (io.ReadCloser, error)
	}
)

func (m rawManifest) RawManifest() ([]byte, error)        { return m.raw, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return m.mediaType, nil }

func (b cachedBlob) Digest() (v1.Hash, error)            { return b.descriptor.Digest, nil }
func (b cachedBlob) Size() (int64, error)                { return b.descriptor.Size, nil }
func (b cachedBlob) MediaType() (types.MediaType, error) { return b.descriptor.MediaType, nil }
func (b cachedBlob) Compressed() (io.ReadCloser, error)  { return b.open() }
