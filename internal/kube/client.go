// Package kube connects to a cluster. It memoizes discovery and per-resource clients, shares watches
// among their readers, and tells permanent errors from transient ones.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// requestTimeout is a little over the server's own limit, so that the server's timeout error arrives first.
const requestTimeout = 70 * time.Second

// Hooks receive a Client's warnings and request log. Either may be nil, and both are called from many goroutines.
type Hooks struct {
	Warning func(text string) // called once for each distinct warning of the server
	Request func(line string) // called after each request, with a line that never holds a body
}

// Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	Typed *kubernetes.Clientset

	dynamic      dynamic.Interface
	watchDynamic dynamic.Interface // has no time limit, for watches
	metadata     metadata.Interface
	transport    *transport

	crds, watchCRDs crdclient.CustomResourceDefinitionsGetter

	api         atomic.Pointer[API]
	discovering chan struct{} // a mutex that a context can interrupt

	// watchCtx ends when the Client is closed, and so stops the reflectors.
	watchCtx    context.Context
	stopWatches context.CancelFunc
	reflectors  sync.WaitGroup
	mu          sync.Mutex // guards watchers
	watchers    map[watchKey]*watcher
}

// NewClient returns a Client for the config, which it does not modify. It sends no request.
func NewClient(config *rest.Config, hooks Hooks) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The engine bounds its requests, and the server has flow control.
	config.UserAgent = "bootstrap"
	config.WarningHandler, config.WarningHandlerWithContext = &warningHandler{report: hooks.Warning}, nil
	transport, err := newTransport(config, hooks.Request)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig's credentials: %w", err)
	}
	c := &Client{transport: transport, discovering: make(chan struct{}, 1), watchers: map[watchKey]*watcher{}}
	withTimeout := &http.Client{Transport: c.transport, Timeout: requestTimeout}
	withoutTimeout := &http.Client{Transport: c.transport}
	var errs [6]error
	c.Typed, errs[0] = kubernetes.NewForConfigAndClient(config, withTimeout)
	c.dynamic, errs[1] = dynamic.NewForConfigAndClient(config, withTimeout)
	c.metadata, errs[2] = metadata.NewForConfigAndClient(config, withTimeout)
	c.watchDynamic, errs[3] = dynamic.NewForConfigAndClient(config, withoutTimeout)
	c.crds, errs[4] = newCRDClient(config, withTimeout)
	c.watchCRDs, errs[5] = newCRDClient(config, withoutTimeout)
	c.watchCtx, c.stopWatches = context.WithCancel(WithoutLogging(context.Background()))
	return c, errors.Join(errs[:]...)
}

// WithoutLogging returns a context under which client-go logs nothing. Its errors reach the user as events instead.
func WithoutLogging(ctx context.Context) context.Context { return klog.NewContext(ctx, logr.Discard()) }

// Close ends the watches, and closes the connections.
func (c *Client) Close() {
	c.stopWatches()
	c.reflectors.Wait()
	c.transport.dialer.CloseAll()
}

// ServerTime returns the time by the server's clock. It may be about a second behind, as the Date header has whole seconds.
func (c *Client) ServerTime() time.Time {
	return time.Now().Add(time.Duration(c.transport.clockOffset.Load()))
}

var failedReadyzCheck = regexp.MustCompile(`\[-\](\S+) failed`)

// Ready returns nil if the API server has finished starting, and otherwise an error that names the failing checks.
func (c *Client) Ready(ctx context.Context) error {
	body, err := c.Typed.RESTClient().Get().AbsPath("/readyz").DoRaw(ctx)
	if err == nil {
		c.transport.readyAt.Store(new(time.Now()))
	}
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil // Not every gateway forwards /readyz.
	}
	var checks []string
	for _, match := range failedReadyzCheck.FindAllSubmatch(body, 3) {
		checks = append(checks, string(match[1]))
	}
	if len(checks) > 0 {
		return fmt.Errorf("it is starting, and these checks have not passed: %s", strings.Join(checks, ", "))
	}
	return err
}

// warningHandler reports each distinct warning of the server once.
type warningHandler struct {
	seen   sync.Map
	report func(string)
}

func (w *warningHandler) HandleWarningHeader(_ int, _, text string) {
	if _, repeated := w.seen.LoadOrStore(text, true); !repeated && w.report != nil {
		w.report(text)
	}
}
