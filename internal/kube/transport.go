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

// transport knows what no single response shows: that the server has restarted, its clock, and the proxy in use.
type transport struct {
	inner     http.RoundTripper
	dialer    *connrotation.Dialer // knows every connection, so that they can be closed
	readyz    string
	proxy     func(*http.Request) (*url.URL, error)
	refreshes bool // credentials come from a plugin, which a 401 makes run again
	log       func(string)

	// A new connection may lead to a new process, so it voids what we knew of readiness.
	dialledAt, readyAt atomic.Pointer[time.Time]
	clockOffset        atomic.Int64
}

func newTransport(config *rest.Config, log func(string)) (*transport, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	t := &transport{readyz: server.JoinPath("readyz").String(), proxy: config.Proxy, refreshes: config.ExecProvider != nil, log: log}
	if t.proxy == nil {
		t.proxy = http.ProxyFromEnvironment
	}
	t.dialledAt.Store(new(time.Now()))
	config = rest.CopyConfig(config)
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	}
	t.dialer = connrotation.NewDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		t.readyAt.Store(nil)
		t.dialledAt.Store(new(time.Now()))
		return dial(ctx, network, address)
	})
	config.Dial = t.dialer.DialContext
	t.inner, err = rest.TransportFor(config)
	return t, err
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	start := time.Now()
	response, err := t.send(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized && t.refreshes {
		response, err = t.resend(request, response)
	}
	if ready := t.readyAt.Load(); err == nil && response.StatusCode == http.StatusForbidden && (ready == nil || ready.After(start)) {
		response, err = t.doubtDenial(request, response)
	}
	if err != nil {
		return nil, t.blameProxy(request, err)
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		t.clockOffset.Store(int64(time.Until(date)))
	}
	return response, nil
}

// doubtDenial checks a 403 from a server that may be starting: it serves before it has loaded RBAC.
func (t *transport) doubtDenial(request *http.Request, denial *http.Response) (*http.Response, error) {
	probe, err := http.NewRequestWithContext(request.Context(), http.MethodGet, t.readyz, nil)
	if err != nil {
		return denial, nil
	}
	if answer, err := t.send(probe); err == nil {
		answer.Body.Close()
		switch code := answer.StatusCode; {
		case code == http.StatusOK:
			t.readyAt.CompareAndSwap(nil, new(time.Now()))
			return t.resend(request, denial)
		case code == http.StatusNotFound, code == http.StatusForbidden && time.Since(*t.dialledAt.Load()) > rbacLoadTime:
			return denial, nil // Not every gateway lets that path through.
		}
	}
	denial.Body.Close()
	return nil, errStarting
}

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

func (t *transport) send(request *http.Request) (*http.Response, error) {
	start := time.Now()
	// The plugin's wrapper writes its token into the request, and skips one that has a token.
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

// blameProxy names the proxy in a failure, as its variables are easily inherited unawares.
func (t *transport) blameProxy(request *http.Request, err error) error {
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
