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

// MaxSize is far above any real manifest, chart or repository index.
const MaxSize = 128 << 20

const (
	attempts      = 5
	progressEvery = 2 * time.Second
)

// stallLimit ends a try in which no byte arrives. A slow link that keeps delivering has no limit.
var stallLimit = 30 * time.Second

// Permanent marks an error that no second try can mend.
func Permanent(err error) error { return retry.Unrecoverable(err) }

// Transfer downloads an item, with retries, and leaves the cache alone.
func (c *Cache) Transfer(ctx context.Context, item Item) ([]byte, error) {
	shown := Redact(item.Name)
	c.Info("downloading " + shown)
	data, err := retry.DoWithData(func() ([]byte, error) { return c.try(ctx, item) },
		retry.Context(ctx), retry.Attempts(attempts), retry.LastErrorOnly(true), retry.Delay(200*time.Millisecond),
		retry.RetryIf(func(err error) bool {
			_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
			return retry.IsRecoverable(err) && !untrusted
		}),
		retry.OnRetry(func(n uint, err error) {
			if n+1 < attempts {
				c.Info(fmt.Sprintf("downloading %s: %v; trying again", shown, withoutURL(err)))
			}
		}))
	if err != nil {
		return nil, fmt.Errorf("cannot download %s: %w", shown, withoutURL(err))
	}
	return data, nil
}

func (c *Cache) try(ctx context.Context, item Item) ([]byte, error) {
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
	told := time.Now()
	data, err := io.ReadAll(&meter{Reader: io.LimitReader(body, MaxSize+1), arrived: func(total int64) {
		if stall.Reset(stallLimit); time.Since(told) > progressEvery {
			told = time.Now()
			c.Info("downloading " + Redact(item.Name) + ": " + progress(total, size))
		}
	}})
	if len(data) > MaxSize {
		return nil, tooLarge
	}
	return data, causeOr(ctx, err)
}

func causeOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func progress(total, size int64) string {
	if size <= 0 {
		return fmt.Sprintf("%d KiB", total>>10)
	}
	return fmt.Sprintf("%d of %d KiB", total>>10, size>>10)
}

type meter struct {
	io.Reader
	total   int64
	arrived func(total int64)
}

func (m *meter) Read(buffer []byte) (int, error) {
	n, err := m.Reader.Read(buffer)
	if m.total += int64(n); n > 0 {
		m.arrived(m.total)
	}
	return n, err
}

// withoutURL drops the address that net/http puts in its errors, query and all.
func withoutURL(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
