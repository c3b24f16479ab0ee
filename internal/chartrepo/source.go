// Package chartrepo finds and downloads the archives of charts, in Helm repositories and OCI registries.
package chartrepo

import (
	"cmp"
	"context"
	"strings"

	"example.com/bootstrap/internal/download"
)

// Location says where a chart is: at Path, which is a folder, an archive or a URL, or else in Repo.
type Location struct {
	Path                string
	Repo, Name, Version string
	SHA256              string
	PlainHTTP           bool
}

// IsRemote reports whether the chart has to be downloaded.
func (at Location) IsRemote() bool { return at.Repo != "" || download.IsURL(at.Path) }

func (at Location) isOCI() bool { return strings.HasPrefix(at.Repo, "oci://") }

// ociAddress joins the registry's address and the chart's name.
func (at Location) ociAddress() string {
	return strings.TrimSuffix(strings.TrimSuffix(at.Repo, "/")+"/"+at.Name, "/")
}

// hasReference reports whether an OCI address ends in a tag or digest, and so leaves no version to choose.
func (at Location) hasReference() bool {
	address := at.ociAddress()
	return at.isOCI() && strings.ContainsAny(address[strings.LastIndex(address, "/"):], ":@")
}

// Fetch returns the archive of a remote chart, from its server or from the cache.
func Fetch(ctx context.Context, cache *download.Cache, at Location) ([]byte, error) {
	if at.Repo == "" {
		return cache.Pinned(ctx, Source(cache, at))
	}
	return cache.Fetch(ctx, Source(cache, at))
}

// Source describes a remote chart to a lock file.
func Source(cache *download.Cache, at Location) download.Source {
	if at.Repo == "" {
		source := cache.File(at.Path, at.SHA256)
		get := source.Get
		source.Get = func(ctx context.Context, pin download.Pin) (download.Content, error) {
			content, err := get(ctx, pin)
			return withVersion(content.Data, ""), err
		}
		return source
	}
	source := download.Source{Kind: download.Chart, Address: at.Repo, Chart: at.Name, SHA256: at.SHA256, Fits: func(string) bool { return true }}
	if !at.hasReference() {
		source.Range, source.Fits = cmp.Or(at.Version, "*"), func(version string) bool { return Fits(version, at.Version) }
	}
	source.Get = func(ctx context.Context, pin download.Pin) (download.Content, error) {
		at, get := at, fromRepository
		if at.isOCI() {
			get = fromRegistry
		}
		if pin.Version != "" && !at.hasReference() {
			at.Version = pin.Version
		}
		data, version, err := get(ctx, cache, at, pin)
		// An index may spell an exact version otherwise, which the cache can't know.
		if (pin.Version != "" || IsExact(at.Version)) && !at.hasReference() {
			version = at.Version
		}
		return withVersion(data, version), err
	}
	return source
}

// withVersion pairs an archive with the version that its server lists it under, or else with that in its Chart.yaml.
func withVersion(data []byte, listed string) download.Content {
	return download.Content{Data: data, Version: func() string {
		if listed != "" {
			return listed
		}
		found, _ := readMetadata(data) // Loading the chart reports a broken archive.
		return found.Version
	}}
}
