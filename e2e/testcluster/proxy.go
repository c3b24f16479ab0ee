package testcluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// Proxy stands before the API server, logs requests and injects faults. Its
// clients act as the administrator. While the API server is down it answers 502.
type Proxy struct {
	// Kubeconfig is the path of a kubeconfig that leads through the proxy.
	Kubeconfig string
	// Config leads through the proxy, with no client-side rate limit.
	Config *rest.Config

	server   *http.Server
	upstream http.Handler

	mu           sync.Mutex
	requests     []Request
	interceptors []*interceptor
	faults       map[Fault]int
}

// Middleware handles a request, and calls next to pass it on. It may
// panic(http.ErrAbortHandler) to reset the stream.
type Middleware = func(r Request, w http.ResponseWriter, req *http.Request, next http.Handler)

// layer orders middleware from the client's side, so that faults combine
// whichever is added first.
type layer int

const (
	generalLayer layer = iota
	hidingLayer
	freezingLayer
)

type interceptor struct {
	layer  layer
	handle Middleware
}

// connKey finds a request's connection in its context.
type connKey struct{}

// NewProxy starts a proxy, which runs until it is closed or the cluster stops.
func (c *Cluster) NewProxy() (*Proxy, error) {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	if c.stopped {
		return nil, errStopped
	}
	p, err := c.startProxy()
	if err != nil {
		return nil, fmt.Errorf("start a proxy: %w", err)
	}
	c.proxies = append(c.proxies, p)
	return p, nil
}

func (c *Cluster) startProxy() (*Proxy, error) {
	upstream, err := reverseProxy(c.Config)
	if err != nil {
		return nil, err
	}
	config, err := c.ca.serverTLS(loopback)
	if err != nil {
		return nil, err
	}
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	config.ClientCAs.AddCert(c.ca.signer.Leaf)

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return nil, err
	}
	p := &Proxy{upstream: upstream, faults: map[Fault]int{}}
	if p.Kubeconfig, p.Config, err = c.writeKubeconfig("https://"+listener.Addr().String(), adminUser, adminGroup); err != nil {
		_ = listener.Close()
		return nil, err
	}
	p.server = &http.Server{
		Handler:           http.HandlerFunc(p.serve),
		TLSConfig:         config,
		ErrorLog:          silent,
		ReadHeaderTimeout: startTimeout,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
	}
	go func() { _ = p.server.ServeTLS(listener, "", "") }() // It ends with Close.
	return p, nil
}

func reverseProxy(config *rest.Config) (http.Handler, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.DisableCompression = true
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			// Middleware can then read and edit every answer.
			r.Out.Header.Del("Accept-Encoding")
		},
		Transport: transport,
		ErrorLog:  silent,
	}, nil
}

// Close stops the proxy and drops its connections. The log stays readable.
func (p *Proxy) Close() {
	_ = p.server.Close()
}

// Requests returns every request so far, those in flight too, in order of arrival.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Faults counts how often each kind of fault has fired.
func (p *Proxy) Faults() map[Fault]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.faults)
}

// Intercept adds middleware for the requests that arrive from now on. The
// first added sees a request first.
func (p *Proxy) Intercept(handle Middleware) (remove func()) {
	return p.intercept(generalLayer, handle)
}

func (p *Proxy) intercept(layer layer, handle Middleware) (remove func()) {
	added := &interceptor{layer: layer, handle: handle}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.interceptors = append(p.interceptors, added)
	slices.SortStableFunc(p.interceptors, func(a, b *interceptor) int { return int(a.layer - b.layer) })
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.interceptors = slices.DeleteFunc(p.interceptors, func(i *interceptor) bool { return i == added })
	}
}

func (p *Proxy) count(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults[fault]++
}

func (p *Proxy) serve(w http.ResponseWriter, req *http.Request) {
	r := parseRequest(req)
	p.mu.Lock()
	r.Start = time.Now()
	index := len(p.requests)
	p.requests = append(p.requests, r)
	interceptors := slices.Clone(p.interceptors)
	p.mu.Unlock()

	amend := func(change func(*Request)) {
		p.mu.Lock()
		defer p.mu.Unlock()
		change(&p.requests[index])
	}
	defer amend(func(r *Request) { r.End = time.Now() })

	handler := p.upstream
	for _, i := range slices.Backward(interceptors) {
		next := handler
		handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { i.handle(r, w, req, next) })
	}
	handler.ServeHTTP(&statusWriter{ResponseWriter: w, report: func(status int) {
		amend(func(r *Request) { r.Status = status })
	}}, req)
}

// statusWriter reports the status as it is sent, which for a watch is long before the end.
type statusWriter struct {
	http.ResponseWriter
	report func(status int)
	sent   bool
}

func (w *statusWriter) WriteHeader(status int) {
	if !w.sent && status >= http.StatusOK {
		w.sent = true
		w.report(status)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Write(data []byte) (int, error) {
	if !w.sent {
		w.WriteHeader(http.StatusOK)
	}
	return w.ResponseWriter.Write(data)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
