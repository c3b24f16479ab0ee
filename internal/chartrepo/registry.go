package chartrepo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"example.com/bootstrap/internal/download"
)

// chartLayers are the media types under which Helm has stored a chart.
var chartLayers = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

// fromRegistry returns a chart's archive from an OCI registry, or from the cache. version is the tag that a range was
// resolved to, if one was.
func fromRegistry(ctx context.Context, cache *download.Cache, at Location, pin download.Pin) (_ []byte, version string, _ error) {
	item, err := ociItem(cache, at, pin, &version)
	if err != nil {
		return nil, "", err
	}
	data, err := cache.Get(ctx, *item)
	return data, version, err
}

// openRepository gives a client for a chart's place in a registry. It sends no request.
func openRepository(at Location) (*remote.Repository, error) {
	// A tag can't hold a plus, so Helm stores it as an underscore.
	repo, err := remote.NewRepository(strings.ReplaceAll(strings.TrimPrefix(at.ociAddress(), "oci://"), "+", "_"))
	if err != nil {
		return nil, fmt.Errorf("%s is not of the form oci://HOST/PATH", download.Redact(at.ociAddress()))
	}
	repo.PlainHTTP = at.PlainHTTP
	repo.Client = &auth.Client{Client: download.NewClient(nil), Cache: auth.NewCache(), Credential: storedCredential}
	return repo, nil
}

// ociItem describes the download of a chart from an OCI registry. If that resolves a range, it sets *resolved.
func ociItem(cache *download.Cache, at Location, pin download.Pin, resolved *string) (*download.Item, error) {
	address := at.ociAddress()
	repo, err := openRepository(at)
	if err != nil {
		return nil, err
	}
	// The address may end in a tag or digest of its own.
	version := cmp.Or(repo.Reference.Reference, at.Version)
	hasDigest := repo.Reference.ValidateReferenceAsDigest() == nil
	fixed := IsExact(version) || hasDigest
	tag, wanted := tagOf(address), strings.ReplaceAll(at.Version, "_", "+")
	if tag != "" && wanted != "" && matchVersion([]string{tag}, wanted) == "" {
		return nil, fmt.Errorf("the tag of %s contradicts the version %s; give only one of them", download.Redact(address), at.Version)
	}
	item := &download.Item{
		Name: strings.TrimSpace("chart " + address + " " + at.Version), SHA256: at.SHA256, Fixed: fixed, Pin: pin,
		Match: matchArchive(path.Base(repo.Reference.Repository), strings.ReplaceAll(version, "_", "+"), pin),
		Open: func(ctx context.Context) (io.ReadCloser, int64, error) {
			reference := version
			if !fixed && repo.Reference.Reference == "" {
				if reference, err = newestTag(ctx, cache, repo, version); err != nil {
					return nil, 0, registryError(err, repo)
				}
				*resolved = reference
			}
			if hasDigest {
				if err := checkDigest(ctx, repo, cmp.Or(tag, wanted)); err != nil {
					return nil, 0, err
				}
			}
			body, size, err := openLayer(ctx, repo, strings.ReplaceAll(reference, "+", "_")) // A tag can't hold a plus.
			return body, size, registryError(err, repo)
		},
	}
	if claimed := cmp.Or(tag, wanted); hasDigest && IsExact(claimed) {
		item.Match = matchArchive(path.Base(repo.Reference.Repository), claimed, pin)
		item.Recheck = func(ctx context.Context, cached []byte) error {
			// Only the registry knows whether the version is a tag of another chart, but it is rarely worth asking.
			if _, mismatch := item.Match(cached); mismatch == nil {
				return nil
			}
			if cache.Offline {
				cache.Warn(fmt.Sprintf("cannot check that the digest of %s stands for the version %s; its Chart.yaml says otherwise", download.Redact(address), claimed))
				return nil
			}
			return checkDigest(ctx, repo, claimed)
		}
	}
	return item, nil
}

// tagOf returns the tag of an OCI address, spelt as a version, or "". Package oras drops a tag that precedes a digest.
func tagOf(address string) string {
	name, _, _ := strings.Cut(path.Base(address), "@")
	_, tag, _ := strings.Cut(name, ":")
	return strings.ReplaceAll(tag, "_", "+")
}

// checkDigest fails if an exact version is tagged with another digest than the one in repo's address. As in Helm,
// the version need not be tagged at all.
func checkDigest(ctx context.Context, repo *remote.Repository, version string) error {
	if !IsExact(version) {
		return nil
	}
	if tagged, err := repo.Resolve(ctx, strings.ReplaceAll(version, "+", "_")); err == nil && tagged.Digest.String() != repo.Reference.Reference {
		return download.Permanent(download.NotServed(fmt.Errorf("its digest contradicts the version %s, which has the digest %s", version, tagged.Digest)))
	}
	return nil
}

// newestTag returns the newest tag that fits wanted, spelt as a version.
func newestTag(ctx context.Context, cache *download.Cache, repo *remote.Repository, wanted string) (string, error) {
	tags, err := tagsOf(ctx, repo)
	if err != nil {
		return "", err
	}
	return resolveVersion(cache, repo.Reference.Repository, versionTags(tags, wanted), wanted)
}

// tagsOf lists a chart's tags, spelt as versions.
func tagsOf(ctx context.Context, repo *remote.Repository) ([]string, error) {
	tags, err := registry.Tags(ctx, repo)
	for i, tag := range tags {
		tags[i] = strings.ReplaceAll(tag, "_", "+")
	}
	return tags, err
}

// versionTags returns the tags to choose among. Helm counts only strict semantic versions, so that a build number
// such as 4821937 is never the newest. Where that leaves none that fits, tags such as v1.2.3 count too.
func versionTags(tags []string, wanted string) []string {
	if slices.Contains(tags, wanted) {
		return tags
	}
	strict := slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return !IsExact(tag) || strings.HasPrefix(tag, "v") })
	if matchVersion(strict, wanted) != "" {
		return strict
	}
	if exact := slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return !IsExact(tag) }); len(exact) > 0 {
		return exact
	}
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return !strings.Contains(tag, ".") })
}

// maxManifests is the limit on the OCI manifests that are searched for one chart.
const maxManifests = 100

// openLayer opens the layer that holds the chart's archive, and returns its size. reference is a tag or a digest,
// either of a manifest or of an image index that leads to one.
func openLayer(ctx context.Context, repo *remote.Repository, reference string) (io.ReadCloser, int64, error) {
	pending := []string{reference}
	for i := 0; i < min(len(pending), maxManifests); i++ {
		_, data, err := oras.FetchBytes(ctx, repo, pending[i], oras.DefaultFetchBytesOptions)
		if err != nil {
			return nil, 0, err
		}
		var document struct{ Layers, Manifests []oci.Descriptor }
		if err := json.Unmarshal(data, &document); err != nil {
			return nil, 0, err
		}
		for _, layer := range document.Layers {
			if slices.Contains(chartLayers, layer.MediaType) {
				body, err := repo.Fetch(ctx, layer)
				return verifiedBody{content.NewVerifyReader(body, layer), body}, layer.Size, err
			}
		}
		for _, child := range document.Manifests {
			pending = append(pending, child.Digest.String())
		}
	}
	return nil, 0, download.Permanent(download.NotServed(errors.New("it is not a Helm chart")))
}

// verifiedBody is a layer's content. Reading it fails at the end unless the content has the digest that the OCI
// manifest gave.
type verifiedBody struct {
	*content.VerifyReader
	io.Closer
}

func (v verifiedBody) Read(buffer []byte) (int, error) {
	n, err := v.VerifyReader.Read(buffer)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(v.Verify(), err)
	}
	return n, err
}

// storedCredential finds the login for a registry in Helm's store, or else in Docker's, each with its credential
// helpers.
func storedCredential(ctx context.Context, host string) (auth.Credential, error) {
	var options credentials.StoreOptions
	helms, err := credentials.NewStore(cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")), options)
	if err != nil {
		return auth.EmptyCredential, download.Permanent(err)
	}
	var store credentials.Store = helms
	if dockers, err := credentials.NewStoreFromDocker(options); err == nil {
		store = credentials.NewStoreWithFallbacks(helms, dockers)
	}
	return credentials.Credential(store)(ctx, host)
}

// registryError rewords a registry's error to say what the user can do, and marks it as permanent if a retry
// cannot help.
func registryError(err error, repo *remote.Repository) error {
	answer, answered := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound), answered && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		return download.Permanent(fmt.Errorf("the registry denies access; check the chart's name, and run `helm registry login %s`", repo.Reference.Registry))
	case errors.Is(err, errdef.ErrNotFound):
		return download.Permanent(download.NotServed(errors.New("the registry has no such chart or version")))
	case errors.Is(err, http.ErrSchemeMismatch):
		return download.Permanent(errors.New("the registry has no TLS; if that is intended, set `plain_http: true` on the chart"))
	case answered:
		return download.ErrorForStatus(answer.StatusCode)
	}
	return err
}
