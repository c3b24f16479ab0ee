package chartrepo

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"example.com/bootstrap/internal/download"
)

// Lister asks repositories and registries for the versions of their charts. It asks each only once, and is safe for
// concurrent use.
type Lister struct {
	Cache *download.Cache

	indexes, versions sync.Map // of functions made by sync.OnceValues
}

// Newest has the newest versions of a chart. As in Helm, a prerelease counts only for a range that names one.
type Newest struct {
	InRange string // "" if none fits
	Overall string
}

// Newest finds the versions that a chart in a repository or registry could be moved to.
func (l *Lister) Newest(ctx context.Context, at Location) (Newest, error) {
	key := Location{Repo: at.Repo, Name: at.Name, PlainHTTP: at.PlainHTTP}
	versions, err := once(&l.versions, key, func() ([]string, error) { return l.list(ctx, at) })
	if err != nil {
		return Newest{}, err
	}
	find := func(wanted string) string {
		if at.isOCI() {
			return matchVersion(versionTags(versions, wanted), wanted)
		}
		return matchVersion(versions, wanted)
	}
	newest := Newest{InRange: find(at.Version), Overall: find("")}
	if at.hasReference() {
		newest.InRange = ""
	}
	// What the range allows may be a prerelease that is ahead of every release.
	if IsExact(newest.InRange) {
		newest.Overall = newestFirst([]string{newest.Overall, newest.InRange})[0].Original()
	}
	return newest, nil
}

func (l *Lister) list(ctx context.Context, at Location) ([]string, error) {
	if at.isOCI() {
		return l.listTags(ctx, at)
	}
	address := strings.TrimSuffix(at.Repo, "/")
	index, err := once(&l.indexes, address, func() (*index, error) { return readIndex(ctx, l.Cache, address) })
	if err != nil {
		return nil, withLoginAdvice(err)
	}
	entries, err := entriesOf(index.data, at.Name)
	if err != nil {
		return nil, fmt.Errorf("the repository %s: %w", download.Redact(address), err)
	}
	return versionsOf(entries), nil
}

// listTags goes through Transfer, for its retries and its limit on a silent server.
func (l *Lister) listTags(ctx context.Context, at Location) ([]string, error) {
	repo, err := openRepository(at)
	if err != nil {
		return nil, err
	}
	var found []string
	_, err = l.Cache.Transfer(ctx, download.Item{Name: "the tags of " + at.ociAddress(), Open: func(ctx context.Context) (_ io.ReadCloser, _ int64, err error) {
		found, err = tagsOf(ctx, repo)
		return io.NopCloser(strings.NewReader("")), 0, registryError(err, repo)
	}})
	return slices.Clip(found), err
}

// once calls get for the first caller with that key, and gives every caller its result.
func once[T any](known *sync.Map, key any, get func() (T, error)) (T, error) {
	stored, _ := known.LoadOrStore(key, sync.OnceValues(get))
	return stored.(func() (T, error))()
}
