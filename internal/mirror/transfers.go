package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/parallel"
)

// These bound what is under way at once, and with that the memory, as every blob is streamed.
const (
	maxImages    = 4
	maxTransfers = 6
)

const progressInterval = 5 * time.Second

// eachRoute calls work for every route, and goes on after a failure, so that one run shows all problems. It starts
// each error with the text that failed gives.
func eachRoute(ctx context.Context, routes []route, failed func(route) string, work func(i int, r route) error) error {
	problems := make([]error, len(routes))
	var group errgroup.Group
	group.SetLimit(maxImages)
	for i, r := range routes {
		group.Go(func() error {
			err := ctx.Err()
			if err == nil {
				err = work(i, r)
			}
			if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
				err = errors.New("the time ran out; a rerun goes on from here")
			}
			if err != nil {
				message := fmt.Sprintf("%s: %s: %s", describe(r.users), failed(r), r.target.hideIn(r.source.hideIn(err.Error())))
				if problems[i] = errors.New(message); isCacheError(err) {
					problems[i] = cacheError{problems[i]}
				}
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are in problems.
	return errors.Join(problems...)
}

func isCacheError(err error) bool {
	_, is := errors.AsType[cacheError](err)
	return is
}

// transfers schedules the work on blobs, which many images may share.
type transfers struct {
	places parallel.Bound
	turns  sync.Map // a *sync.Mutex for each blob
}

func newTransfers() *transfers { return &transfers{places: make(parallel.Bound, maxTransfers)} }

// each calls work for every blob, but never twice at once for one blob. It stops at the first error.
func (t *transfers) each(ctx context.Context, blobs []v1.Descriptor, work func(context.Context, v1.Descriptor) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxTransfers)
	for _, blob := range blobs {
		group.Go(func() error {
			turn, _ := t.turns.LoadOrStore(blob.Digest, &sync.Mutex{})
			turn.(*sync.Mutex).Lock()
			defer turn.(*sync.Mutex).Unlock()
			return t.places.Do(ctx, func() error { return work(ctx, blob) })
		})
	}
	return group.Wait()
}

// progress reports how far the copy of one image is: when its first byte moves, and then at intervals.
type progress struct {
	emit    event.Sink
	subject string
	total   int64

	mu       sync.Mutex
	done     map[v1.Hash]int64
	reported time.Time
}

func newProgress(emit event.Sink, subject string, c contents) *progress {
	return &progress{emit: emit, subject: subject, total: c.size(), done: map[v1.Hash]int64{}}
}

// finish counts a blob as done, whether it was copied or there already.
func (p *progress) finish(blob v1.Descriptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done[blob.Digest] = blob.Size
}

// watch counts what is read of a blob, in place of any earlier attempt, and calls moved after each read.
func (p *progress) watch(blob v1.Descriptor, content io.Reader, moved func()) io.Reader {
	var read int64
	return readerFunc(func(buffer []byte) (int, error) {
		n, err := content.Read(buffer)
		moved()
		p.mu.Lock()
		defer p.mu.Unlock()
		read += int64(n)
		if p.done[blob.Digest] = read; time.Since(p.reported) >= progressInterval {
			var done int64
			for _, size := range p.done {
				done += size
			}
			p.reported = time.Now()
			p.emit.Infof("", nil, "%s: %.1f of %.1f MiB", p.subject, float64(done)/(1<<20), float64(p.total)/(1<<20))
		}
		return n, err
	})
}

// hasStarted reports whether any blob has been read.
func (p *progress) hasStarted() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.reported.IsZero()
}
