package kube

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/client-go/rest"
)

// startUp is how long an API server may deny everyone after it starts to listen: it serves before it has loaded RBAC.
const startUp = 15 * time.Second

var errStarting = errors.New("the API server is still starting")

// transport knows what no single response shows: that the server just restarted, its clock, and the proxy in use.
type transport struct {
	inner       http.RoundTripper
	proxy       func(*http.Request) (*url.URL, error)
	refreshes   bool // credentials come from a plugin, which a 401 makes run again
	log         func(string)
	lastRefused atomic.Pointer[time.Time]
	clockOffset atomic.Int64
}

func newTransport(config *rest.Config, inner http.RoundTripper, log func(string)) *transport {
	t := &transport{inner: inner, proxy: config.Proxy, refreshes: config.ExecProvider != nil, log: log}
	if t.proxy == nil {
		t.proxy = http.ProxyFromEnvironment
	}
	return t
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.send(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized && t.refreshes {
		response.Body.Close()
		again := request.Clone(request.Context())
		if request.GetBody != nil {
			if again.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		response, err = t.send(again)
	}
	if err != nil {
		if errors.Is(err, syscall.ECONNREFUSED) {
			t.lastRefused.Store(new(time.Now()))
		}
		return nil, t.blameProxy(request, err)
	}
	if refused := t.lastRefused.Load(); response.StatusCode == http.StatusForbidden && refused != nil && time.Since(*refused) < startUp {
		response.Body.Close()
		return nil, errStarting
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		t.clockOffset.Store(int64(time.Until(date)))
	}
	return response, nil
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
	return &Refusal{
		Message: fmt.Sprintf("the proxy %s refuses the connection to %s: %v", proxy.Redacted(), request.URL.Host, err),
		Advice:  fmt.Sprintf("add %s to NO_PROXY, or correct HTTPS_PROXY or the kubeconfig's proxy-url", request.URL.Hostname()),
	}
}
