package history

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/record"
)

// QuotaRelief has revisions give way to a run's own Secrets where a ResourceQuota has no room for both, so that
// keeping history never makes a config fail. It watches the run's requests, as objects, hooks, records and journals all write Secrets.
type QuotaRelief struct {
	keeper   atomic.Pointer[Keeper] // nil until the run holds the Lease and has read its histories
	relieved sync.Map               // by namespace, the time.Time at which room was last made
}

// DrawOn lets a keeper's revisions be deleted for room.
func (q *QuotaRelief) DrawOn(k *Keeper) {
	k.evictable = slices.DeleteFunc(k.Records.Sorted(), func(rec *record.Record) bool { return rec.History.Latest() == nil })
	q.keeper.Store(k)
}

// quotaLag is how long the quota controller may take to count a deleted Secret out.
const quotaLag = 30 * time.Second

var (
	secretWrite = regexp.MustCompile(`/api/v1/namespaces/([^/]+)/secrets(?:/[^/]+)?$`)
	secretQuota = regexp.MustCompile(`exceeded quota: .*requested: \S*secrets=`)
)

// ownWrite marks the context of a history's own request. No revision gives way to another.
type ownWrite struct{}

func asOwnWrite(ctx context.Context) context.Context { return context.WithValue(ctx, ownWrite{}, true) }

// Wrap wraps the run's transport. Once there is room, it turns the quota's refusal into a status that every writer retries.
func (q *QuotaRelief) Wrap(next http.RoundTripper) http.RoundTripper {
	return kube.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusForbidden || request.Context().Value(ownWrite{}) != nil {
			return response, err
		}
		path, keeper := secretWrite.FindStringSubmatch(request.URL.Path), q.keeper.Load()
		if path == nil || keeper == nil {
			return response, nil
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		copied := *response
		if copied.Body = io.NopCloser(bytes.NewReader(body)); secretQuota.Match(body) && q.makeRoom(request.Context(), keeper, path[1]) {
			copied.StatusCode, copied.Header = http.StatusTooManyRequests, http.Header{"Content-Type": {"text/plain"}, "Retry-After": {"1"}}
			copied.Body, copied.ContentLength = io.NopCloser(strings.NewReader("the quota is yet to count out a deleted revision")), -1
		}
		return &copied, nil
	})
}

// makeRoom reports whether a namespace's quota may soon have room that it lacks now.
func (q *QuotaRelief) makeRoom(ctx context.Context, keeper *Keeper, namespace string) bool {
	if keeper.evict(ctx, namespace) {
		q.relieved.Store(namespace, time.Now())
	}
	at, wasRelieved := q.relieved.Load(namespace)
	return wasRelieved && time.Since(at.(time.Time)) < quotaLag
}

// evict deletes the revision that is least missed of those with a part in a namespace, and reports whether there was one.
// In the state namespace the histories themselves go last.
func (k *Keeper) evict(ctx context.Context, namespace string) bool {
	k.evicting.Lock()
	defer k.evicting.Unlock()
	type candidate struct {
		rec      *record.Record
		revision *record.Revision
		newer    int // how many revisions of its addon follow it
	}
	var candidates []candidate
	for _, rec := range k.evictable {
		for i := range rec.History.Revisions {
			r := &rec.History.Revisions[i]
			if slices.ContainsFunc(r.Parts, func(part record.RevisionPart) bool { return part.Namespace == namespace }) {
				newer := len(rec.History.Revisions) - i
				if r == rec.History.LastGood() {
					newer = 0
				}
				candidates = append(candidates, candidate{rec, r, newer})
			}
		}
	}
	if len(candidates) > 0 {
		c := slices.MaxFunc(candidates, func(a, b candidate) int { return a.newer - b.newer })
		c.rec.History.Discard(c.revision)
		c.revision.Problem = "it was deleted to make room under the quota of namespace " + namespace
		k.Runner.Emit.Warnf(c.rec.Addon, nil, "revision %d can't be rolled back to any more: %s", c.revision.Number(), c.revision.Problem)
		if k.save(ctx, c.rec) == nil {
			k.collectGarbage(ctx, c.rec)
		}
		return true
	}
	if namespace != k.Store.Namespace || len(k.evictable) == 0 {
		return false
	}
	// The list stays in memory, and End stores it again if there is room.
	rec := k.evictable[0]
	k.evictable = k.evictable[1:]
	k.Runner.Emit.Warnf(rec.Addon, nil, "its history was deleted to make room under the quota of namespace %s", namespace)
	return k.write(ctx, rec.Addon, func(ctx context.Context) error { return k.Lock.SaveHistory(ctx, rec.Addon, nil) }) == nil
}
