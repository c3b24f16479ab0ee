package download

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/avast/retry-go/v4"
)

// MaxSize is the limit on a download. It is far above the size of any real manifest, chart or repository index.
const MaxSize = 128 << 20

const (
	maxAttempts      = 5
	progressInterval = 2 * time.Second
)

// stallLimit ends an attempt in which no byte arrives for that long. A slow link that keeps delivering has no
// limit.
var stallLimit = 30 * time.Second

// Permanent marks an error that a retry cannot mend.
func Permanent(err error) error { return retry.Unrecoverable(err) }

// Transfer downloads an item, with retries. It neither reads nor writes the cache.
func (c *Cache) Transfer(ctx context.Context, item Item) ([]byte, error) {
	shown := Redact(item.Name)
	c.Info("downloading " + shown)
	data, err := retry.DoWithData(func() ([]byte, error) { return c.attempt(ctx, item) },
		retry.Context(ctx), retry.Attempts(maxAttempts), retry.LastErrorOnly(true), retry.Delay(200*time.Millisecond),
		retry.RetryIf(func(err error) bool {
			_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
			return retry.IsRecoverable(err) && !untrusted
		}),
		retry.OnRetry(func(n uint, err error) {
			if n+1 < maxAttempts {
				c.Info(fmt.Sprintf("downloading %s: %v; trying again", shown, withoutURL(err)))
			}
		}))
	if err != nil {
		return nil, fmt.Errorf("cannot download %s: %w", shown, withoutURL(err))
	}
	return data, nil
}

// attempt downloads an item once, and reports its progress.
func (c *Cache) attempt(ctx context.Context, item Item) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("nothing arrived for %s", stallLimit)) })
	defer stall.Stop()
	tooLarge := Permanent(fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20))

	body, size, err := item.Open(ctx)
	if err != nil {
		return nil, causeOr(ctx, err)
	}
	defer body.Close()
	if size > MaxSize {
		return nil, tooLarge
	}
	lastReport := time.Now()
	data, err := io.ReadAll(&progressReader{Reader: io.LimitReader(body, MaxSize+1), onRead: func(total int64) {
		if stall.Reset(stallLimit); time.Since(lastReport) > progressInterval {
			lastReport = time.Now()
			c.Info("downloading " + Redact(item.Name) + ": " + formatProgress(total, size))
		}
	}})
	if len(data) > MaxSize {
		return nil, tooLarge
	}
	return data, causeOr(ctx, err)
}

// causeOr returns the reason why ctx ended in place of the error which that caused, or else err.
func causeOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func formatProgress(total, size int64) string {
	if size <= 0 {
		return fmt.Sprintf("%d KiB", total>>10)
	}
	return fmt.Sprintf("%d of %d KiB", total>>10, size>>10)
}

// progressReader calls onRead with the running total whenever bytes arrive.
type progressReader struct {
	io.Reader
	total  int64
	onRead func(total int64)
}

func (m *progressReader) Read(buffer []byte) (int, error) {
	n, err := m.Reader.Read(buffer)
	if m.total += int64(n); n > 0 {
		m.onRead(m.total)
	}
	return n, err
}

// withoutURL drops the address that net/http puts in its errors, because its query may hold a token.
func withoutURL(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
