package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// rbacLoadTime is how long a starting API server may deny everyone, even its own health check.
const rbacLoadTime = 15 * time.Second

var errStarting = errors.New("the API server is still starting")

// transport is the RoundTripper of all of a Client's requests. It retries a 401 with fresh credentials, tells the 403
// of a starting server from a real one, tracks the server's clock, and names the HTTP proxy in errors.
type transport struct {
	inner         http.RoundTripper
	dialer        *connrotation.Dialer // tracks every connection, so that they can be closed
	readyzURL     string
	proxy         func(*http.Request) (*url.URL, error)
	hasExecPlugin bool // credentials come from an exec plugin, which client-go runs again after a 401
	log           func(string)

	// dialledAt is when the last connection was opened, and readyAt when /readyz was seen to pass.
	// A new connection may lead to a restarted server, so each dial resets readyAt to nil.
	dialledAt, readyAt *atomic.Pointer[time.Time]
	clockOffset        atomic.Int64 // the server's clock minus this machine's, in nanoseconds
}

func newTransport(config *rest.Config, log func(string)) (*transport, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	t := &transport{readyzURL: server.JoinPath("readyz").String(), proxy: config.Proxy, hasExecPlugin: config.ExecProvider != nil, log: log}
	if t.proxy == nil {
		t.proxy = http.ProxyFromEnvironment
	}
	// client-go caches the dial function for as long as t.inner is reachable. So the function must not refer to t,
	// or neither would ever be freed.
	dialledAt, readyAt := new(atomic.Pointer[time.Time]), new(atomic.Pointer[time.Time])
	t.dialledAt, t.readyAt = dialledAt, readyAt
	dialledAt.Store(new(time.Now()))
	config = rest.CopyConfig(config)
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	}
	t.dialer = connrotation.NewDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		readyAt.Store(nil)
		dialledAt.Store(new(time.Now()))
		return dial(ctx, network, address)
	})
	config.Dial = t.dialer.DialContext
	// That cache also holds the wrappers, which may refer to the Client. They are needed only while t.inner is built.
	if wrap := config.WrapTransport; wrap != nil {
		config.WrapTransport = func(next http.RoundTripper) http.RoundTripper { return wrap(next) }
		defer func() { wrap = nil }()
	}
	t.inner, err = rest.TransportFor(config)
	return t, err
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	start := time.Now()
	response, err := t.send(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized && t.hasExecPlugin {
		response, err = t.resend(request, response)
	}
	if ready := t.readyAt.Load(); err == nil && response.StatusCode == http.StatusForbidden && (ready == nil || ready.After(start)) {
		response, err = t.recheckForbidden(request, response)
	}
	if err != nil {
		return nil, t.explainProxyError(request, err)
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		t.clockOffset.Store(int64(time.Until(date)))
	}
	return response, nil
}

// recheckForbidden handles a 403 from a server that may be starting, since a server accepts requests before it has
// loaded RBAC. It sends the request again if /readyz passes, and otherwise returns errStarting, which is transient.
func (t *transport) recheckForbidden(request *http.Request, forbidden *http.Response) (*http.Response, error) {
	probe, err := http.NewRequestWithContext(request.Context(), http.MethodGet, t.readyzURL, nil)
	if err != nil {
		return forbidden, nil
	}
	if answer, err := t.send(probe); err == nil {
		answer.Body.Close()
		switch code := answer.StatusCode; {
		case code == http.StatusOK:
			t.readyAt.CompareAndSwap(nil, new(time.Now()))
			return t.resend(request, forbidden)
		case code == http.StatusNotFound, code == http.StatusForbidden && time.Since(*t.dialledAt.Load()) > rbacLoadTime:
			return forbidden, nil // Not every gateway forwards /readyz.
		}
	}
	forbidden.Body.Close()
	return nil, errStarting
}

// resend discards the first response to a request, and sends the request again.
func (t *transport) resend(request *http.Request, first *http.Response) (_ *http.Response, err error) {
	first.Body.Close()
	again := request.Clone(request.Context())
	if request.GetBody != nil {
		if again.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.send(again)
}

// send makes one round trip, and logs it.
func (t *transport) send(request *http.Request) (*http.Response, error) {
	start := time.Now()
	// The exec plugin's RoundTripper writes its token into the request, and would keep that stale token on a resend.
	response, err := t.inner.RoundTrip(request.Clone(request.Context()))
	if t.log != nil {
		outcome := fmt.Sprint(err)
		if err == nil {
			outcome = response.Status
		}
		t.log(fmt.Sprintf("%s %s: %s in %s", request.Method, request.URL.RequestURI(), outcome, time.Since(start).Round(time.Millisecond)))
	}
	return response, err
}

// explainProxyError names the HTTP proxy in an error, because users often inherit HTTPS_PROXY without knowing it.
// A proxy that can't be reached, or that refuses the connection, gives a permanent error.
func (t *transport) explainProxyError(request *http.Request, err error) error {
	proxy, _ := t.proxy(request)
	if proxy == nil || request.Context().Err() != nil {
		return err
	}
	op, isOp := errors.AsType[*net.OpError](err)
	// net/http reports a refused CONNECT by its status text alone.
	denied := strings.HasSuffix(err.Error(), "Forbidden") || strings.HasSuffix(err.Error(), "Proxy Authentication Required")
	if !denied && (!isOp || op.Op != "proxyconnect") {
		return fmt.Errorf("through the proxy %s: %w", proxy.Redacted(), err)
	}
	return &PermanentError{
		Message: fmt.Sprintf("the proxy %s refuses the connection to %s: %v", proxy.Redacted(), request.URL.Host, err),
		Advice:  fmt.Sprintf("add %s to NO_PROXY, or correct HTTPS_PROXY or the kubeconfig's proxy-url", request.URL.Hostname()),
	}
}
