// Package kube is the connection to a cluster: memoized clients and their reset, watches, and classes of error.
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

// requestTimeout is a little over the server's own limit, so that its answer comes first.
const requestTimeout = 70 * time.Second

// Hooks receive what the connection has to say. Both are called from many goroutines.
type Hooks struct {
	Warning func(text string) // once for each distinct warning of the server
	Request func(line string) // after each request; never holds a body
}

// Client is a connection. It is safe for concurrent use.
type Client struct {
	Typed *kubernetes.Clientset

	dynamic   dynamic.Interface
	streaming dynamic.Interface // has no time limit, for watches
	metadata  metadata.Interface
	transport *transport

	crds, streamingCRDs crdclient.CustomResourceDefinitionsGetter

	api         atomic.Pointer[API]
	discovering chan struct{} // a mutex that a context can interrupt

	life    context.Context
	close   context.CancelFunc
	running sync.WaitGroup
	mu      sync.Mutex
	watches map[watchKey]*watcher
}

// NewClient prepares a connection, and sends nothing yet.
func NewClient(config *rest.Config, hooks Hooks) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The engine bounds its requests, and the server has flow control.
	config.UserAgent = "bootstrap"
	config.WarningHandler, config.WarningHandlerWithContext = &warnings{report: hooks.Warning}, nil
	transport, err := newTransport(config, hooks.Request)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig's credentials: %w", err)
	}
	c := &Client{transport: transport, discovering: make(chan struct{}, 1), watches: map[watchKey]*watcher{}}
	bounded := &http.Client{Transport: c.transport, Timeout: requestTimeout}
	unbounded := &http.Client{Transport: c.transport}
	var errs [6]error
	c.Typed, errs[0] = kubernetes.NewForConfigAndClient(config, bounded)
	c.dynamic, errs[1] = dynamic.NewForConfigAndClient(config, bounded)
	c.metadata, errs[2] = metadata.NewForConfigAndClient(config, bounded)
	c.streaming, errs[3] = dynamic.NewForConfigAndClient(config, unbounded)
	c.crds, errs[4] = newCRDClient(config, bounded)
	c.streamingCRDs, errs[5] = newCRDClient(config, unbounded)
	c.life, c.close = context.WithCancel(Quiet(context.Background()))
	return c, errors.Join(errs[:]...)
}

// Quiet gives a context under which client-go logs nothing. Its errors reach the user as events instead.
func Quiet(ctx context.Context) context.Context { return klog.NewContext(ctx, logr.Discard()) }

// Close ends the watches, and closes the connections.
func (c *Client) Close() {
	c.close()
	c.running.Wait()
	c.transport.dialer.CloseAll()
}

// ServerTime is the time by the server's clock, at most a second or so behind it.
func (c *Client) ServerTime() time.Time {
	return time.Now().Add(time.Duration(c.transport.clockOffset.Load()))
}

var failedCheck = regexp.MustCompile(`\[-\](\S+) failed`)

// Ready asks whether the API server has finished starting.
func (c *Client) Ready(ctx context.Context) error {
	body, err := c.Typed.RESTClient().Get().AbsPath("/readyz").DoRaw(ctx)
	if err == nil {
		c.transport.readyAt.Store(new(time.Now()))
	}
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil // Not every gateway lets this path through.
	}
	var checks []string
	for _, match := range failedCheck.FindAllSubmatch(body, 3) {
		checks = append(checks, string(match[1]))
	}
	if len(checks) > 0 {
		return fmt.Errorf("it is starting, and these checks have not passed: %s", strings.Join(checks, ", "))
	}
	return err
}

type warnings struct {
	seen   sync.Map
	report func(string)
}

func (w *warnings) HandleWarningHeader(_ int, _, text string) {
	if _, repeated := w.seen.LoadOrStore(text, true); !repeated && w.report != nil {
		w.report(text)
	}
}
