package mirror

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/avast/retry-go/v4"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"example.com/bootstrap/internal/download"
)

const maxAttempts = 5

// Tests shorten these.
var (
	firstRetryDelay = 500 * time.Millisecond
	// An attempt ends if no byte moves for that long. An upload has longer, as a registry may take its time to store
	// a large layer after the last byte.
	stallLimit, uploadStallLimit = 30 * time.Second, 5 * time.Minute
)

// request is one attempt at something in a repository. It calls moved whenever bytes move.
type request func(ctx context.Context, repository name.Repository, moved func()) error

// try makes attempts at a request about an image, and returns an error that is fit to show.
func (c *client) try(ctx context.Context, a address, limit time.Duration, do request) error {
	repository, err := c.repository(a)
	if err != nil {
		return err
	}
	host, attempts := repository.RegistryStr(), 0
	err = retry.Do(func() error {
		if known, found := c.unreachable.Load(host); found {
			return download.Permanent(known.(error))
		}
		attempts++
		ctx, cancel := context.WithCancelCause(context.WithValue(ctx, subjectKey{}, a))
		defer cancel(nil)
		stall := time.AfterFunc(limit, func() { cancel(fmt.Errorf("the registry was silent for %s", limit)) })
		defer stall.Stop()
		err := do(ctx, repository, func() { stall.Reset(limit) })
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return c.explain(err, a.host)
	}, retry.Context(ctx), retry.Attempts(maxAttempts), retry.LastErrorOnly(true), retry.Delay(firstRetryDelay), retry.MaxJitter(firstRetryDelay/2),
		retry.OnRetry(func(n uint, err error) {
			if n+1 < maxAttempts && ctx.Err() == nil {
				c.emit.Infof("", nil, "%s: %s; trying again", a, a.hideIn(err.Error()))
			}
		}))
	if _, answered := c.transport.answered.Load(host); err != nil && attempts == maxAttempts && !answered {
		c.unreachable.Store(host, err)
	}
	return err
}

// explain words an error of the library, and marks it as permanent if another attempt can't help. It leaves out
// URLs, whose queries may hold a token.
func (c *client) explain(err error, host string) error {
	if err == nil {
		return nil
	}
	if fault, ok := errors.AsType[cacheError](err); ok {
		return download.Permanent(fault)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return download.Permanent(fmt.Errorf("the registry's certificate is not trusted: %w; name a private CA with --ca-file", untrusted.Err))
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return explainAnswer(answer, host)
	}
	// Where both HTTPS and HTTP were tried, this is the error of HTTPS.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if plain, ok := errors.AsType[plainHTTPError](err); ok {
		return download.Permanent(plain)
	}
	switch {
	case !retry.IsRecoverable(err):
		return err
	case !errors.Is(err, http.ErrSchemeMismatch):
		return errors.New(download.Redact(err.Error()))
	case c.transport.allowsPlain(host):
		return errors.New("the registry has no TLS, and plain HTTP got no answer")
	}
	return download.Permanent(plainHTTPError(host))
}

// explainAnswer words a registry's refusal. Of its body only the messages of the registry protocol are shown.
func explainAnswer(answer *transport.Error, host string) error {
	status := download.StatusError(answer.StatusCode)
	err := error(status)
	for _, diagnostic := range answer.Errors {
		if diagnostic.Message != "" {
			err = fmt.Errorf("%w: %s", err, download.Redact(diagnostic.Message))
		}
	}
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		err = fmt.Errorf("%w; check the image's name, and run `docker login %s`", err, host)
	}
	if retry.IsRecoverable(download.ErrorForStatus(answer.StatusCode)) {
		return err
	}
	return download.Permanent(err)
}

// hasStatus reports whether an error of the library is a registry's answer with one of the statuses.
func hasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*transport.Error](err)
	return ok && slices.Contains(statuses, answer.StatusCode)
}
