package mirror

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
)

// fetcher copies images into the cache.
type fetcher struct {
	Options
	client    *client
	layout    layout
	listed    index // as it was when the command began
	platforms []v1.Platform
	transfers *transfers
	sound     sync.Map // the digests of the blobs that this run has stored or checked
}

// Fetch copies the inventory's images from their own registries into the cache. It downloads only what the cache
// lacks, or has in a damaged form.
func Fetch(ctx context.Context, inventory *Inventory, o Options) (Images, error) {
	f := &fetcher{Options: o, transfers: newTransfers()}
	routes, routesErr := o.routes(inventory)
	var clientErr, layoutErr, platformsErr error
	f.client, clientErr = newClient(o)
	f.layout, layoutErr = layoutIn(o.CacheDir)
	f.platforms, platformsErr = parsePlatforms(o.Platforms)
	err := errors.Join(routesErr, clientErr, layoutErr, platformsErr)
	if err != nil {
		return nil, err
	}
	if f.listed, err = f.layout.readIndex(); errors.Is(err, errDamagedIndex) && !o.Offline {
		o.Emit.Warnf("", nil, "the index of %s is damaged, and is written anew; fetch the images of other configs again", f.layout)
	} else if err != nil {
		return nil, err
	}
	work := f.check
	if !o.Offline {
		f.layout.sweep()
		work = f.fetch
	}
	routes = merge(routes, func(r route) string { return r.source.key() })
	results := make(Images, len(routes))
	err = eachRoute(ctx, routes, func(r route) string { return "cannot fetch " + r.source.String() }, func(i int, r route) (err error) {
		results[i], err = work(ctx, r)
		return err
	})
	return results, err
}

// check makes sure that the cache has all of an image, undamaged.
func (f *fetcher) check(ctx context.Context, r route) (Image, error) {
	c, err := f.layout.contents(f.listed, r.source)
	if err == nil {
		err = f.transfers.each(ctx, c.blobs, f.checkBlob)
	}
	if err == nil {
		err = f.checkPlatforms(r.source, c.root())
	}
	if err != nil {
		return Image{}, err
	}
	return resultOf(r, c, false), nil
}

// checkBlob reads a blob of the cache to its end, once in a run.
func (f *fetcher) checkBlob(ctx context.Context, blob v1.Descriptor) error {
	if _, known := f.sound.Load(blob.Digest); known {
		return f.layout.checkSize(blob)
	}
	content, err := f.layout.open(blob)
	if err != nil {
		return err
	}
	defer content.Close()
	defer context.AfterFunc(ctx, func() { content.Close() })()
	if _, err = io.Copy(io.Discard, content); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	f.sound.Store(blob.Digest, true)
	return nil
}

// fetch stores an image's manifests and blobs, and only then lists it, so that a listed image is always whole.
func (f *fetcher) fetch(ctx context.Context, r route) (Image, error) {
	source := r.source
	root, err := f.resolve(ctx, source)
	if err == nil {
		root, err = f.choosePlatforms(ctx, source, root)
	}
	if err != nil {
		return Image{}, err
	}
	c, err := contentsOf(root, func(digest v1.Hash) (manifest, error) { return f.manifest(ctx, source, digest) })
	if err != nil {
		return Image{}, err
	}
	meter := newProgress(f.Emit, "fetching "+source.String(), c)
	if err := f.fetchBlobs(ctx, source, c.blobs, meter); err != nil {
		return Image{}, err
	}
	earlier := f.listed[hashOf(source)]
	if earlier.Digest != root.Digest {
		f.warnOfLostPlatforms(source, earlier, root)
		if err := f.layout.list(ctx, source, root); err != nil {
			return Image{}, err
		}
	}
	copied := earlier.Digest != root.Digest || meter.hasStarted()
	if copied {
		f.Emit.Infof("", nil, "fetched %s", source)
	}
	return resultOf(r, c, copied), nil
}

// resolve returns the manifest that an address stands for now.
func (f *fetcher) resolve(ctx context.Context, source address) (manifest, error) {
	if source.digest != "" {
		digest, err := v1.NewHash(source.digest)
		if err != nil {
			return manifest{}, err
		}
		return f.manifest(ctx, source, digest)
	}
	if _, isListed := f.listed[hashOf(source)]; isListed {
		// A tag may have moved. Docker Hub's rate limit counts a GET, but not a HEAD.
		digest, err := f.client.digestAt(ctx, source, source.tag)
		if err != nil {
			return manifest{}, err
		}
		if digest != (v1.Hash{}) {
			return f.manifest(ctx, source, digest)
		}
	}
	return f.downloadManifest(ctx, source, source.tag)
}

// manifest returns a manifest of an image's repository, from the cache if it can.
func (f *fetcher) manifest(ctx context.Context, source address, digest v1.Hash) (manifest, error) {
	if m, err := f.layout.manifest(digest); err == nil {
		return m, nil
	}
	return f.downloadManifest(ctx, source, digest.String())
}

// downloadManifest downloads and stores the manifest with a tag or digest. The library checks the digest.
func (f *fetcher) downloadManifest(ctx context.Context, source address, identifier string) (m manifest, _ error) {
	err := f.client.try(ctx, source, stallLimit, func(ctx context.Context, repository name.Repository, _ func()) error {
		got, err := f.client.puller.Get(ctx, referenceIn(repository, identifier))
		if hasStatus(err, http.StatusNotFound) && identifier == source.identifier() {
			return download.Permanent(errors.New("the registry has no such image; if no pod needs it, leave it out with --skip-image"))
		} else if err != nil {
			return err
		}
		m, err = parseManifest(got.Manifest, got.Digest)
		return err
	})
	if err != nil {
		return m, err
	}
	return m, f.layout.store(m.Descriptor, bytes.NewReader(m.raw))
}

// fetchBlobs downloads those of the blobs that the cache does not have whole.
func (f *fetcher) fetchBlobs(ctx context.Context, source address, blobs []v1.Descriptor, meter *progress) error {
	return f.transfers.each(ctx, blobs, func(ctx context.Context, blob v1.Descriptor) error {
		switch err := f.checkBlob(ctx, blob); {
		case err == nil:
			meter.finish(blob)
			return nil
		case errors.Is(err, errMismatch):
			f.Emit.Warnf("", nil, "%s is damaged, and is downloaded again", f.layout.blobPath(blob.Digest))
		}
		return f.client.try(ctx, source, stallLimit, func(ctx context.Context, repository name.Repository, moved func()) error {
			layer, err := f.client.puller.Layer(ctx, repository.Digest(blob.Digest.String()))
			if err != nil {
				return err
			}
			content, err := layer.Compressed()
			if err != nil {
				return err
			}
			defer content.Close()
			if err = f.layout.store(blob, meter.watch(blob, content, moved)); err == nil {
				f.sound.Store(blob.Digest, true)
			}
			return err
		})
	})
}

// choosePlatforms returns the manifest to list for an image. One that is given by digest stays whole, as a narrower
// index would have another digest.
func (f *fetcher) choosePlatforms(ctx context.Context, source address, root manifest) (manifest, error) {
	if len(f.platforms) == 0 || source.digest != "" {
		return root, nil
	}
	if len(root.blobs) > 0 { // It has no index, so only its config names its platform.
		if err := f.fetchBlobs(ctx, source, root.blobs[:1], newProgress(func(event.Event) {}, "", contents{})); err != nil {
			return root, err
		}
	}
	if err := f.checkPlatforms(source, root); err != nil {
		return root, err
	}
	narrowed, err := narrow(root, f.platforms)
	if err != nil {
		return root, err
	}
	if _, err = f.layout.manifest(narrowed.Digest); err != nil {
		err = f.layout.store(narrowed.Descriptor, bytes.NewReader(narrowed.raw))
	}
	return narrowed, err
}

// checkPlatforms fails if an image that is given by tag has none of the wanted platforms, and warns if it lacks some.
func (f *fetcher) checkPlatforms(source address, root manifest) error {
	if len(f.platforms) == 0 || source.digest != "" {
		return nil
	}
	if len(root.blobs) > 0 {
		raw, err := f.layout.read(root.blobs[0].Digest)
		if err != nil {
			return err
		}
		var platform v1.Platform // A config has the same fields. That of an artifact has none, and need not be JSON.
		if json.Unmarshal(raw, &platform) != nil || platform.OS == "" || platform.Architecture == "" {
			return nil
		}
		root.children = []v1.Descriptor{{Platform: &platform}}
	}
	missing := lacking(root.children, f.platforms)
	problem := fmt.Sprintf("has nothing for %s, only for %s", strings.Join(missing, ", "), strings.Join(platformsOf(root), ", "))
	if len(missing) == len(f.platforms) {
		return errors.New("it " + problem)
	} else if len(missing) > 0 {
		f.Emit.Warnf("", nil, "%s %s", source, problem)
	}
	return nil
}

// warnOfLostPlatforms says so if root, which replaces an earlier entry, lacks platforms that the entry had.
func (f *fetcher) warnOfLostPlatforms(source address, earlier v1.Descriptor, root manifest) {
	before, err := f.layout.manifest(earlier.Digest)
	if err != nil || len(root.children) == 0 {
		return
	}
	now := platformsOf(root)
	if lost := slices.DeleteFunc(platformsOf(before), func(p string) bool { return slices.Contains(now, p) }); len(lost) > 0 {
		f.Emit.Warnf("", nil, "the cache had %s for %s too, and no longer has; name all platforms in one run", source, strings.Join(lost, ", "))
	}
}
