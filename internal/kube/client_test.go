package kube

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/manifest"
)

// trackedConn calls onClose when it is closed.
type trackedConn struct {
	net.Conn
	onClose func()
}

func (c trackedConn) Close() error {
	c.onClose()
	return c.Conn.Close()
}

func TestCallersDialIsUsedAndCloseLeavesNoConnection(t *testing.T) {
	e := ct.New(t)
	var open atomic.Int64
	config := rest.CopyConfig(e.Config)
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		open.Add(1)
		return trackedConn{conn, sync.OnceFunc(func() { open.Add(-1) })}, nil
	}
	client := connect(t, config, Hooks{})
	ct.Must(t, client.Ready(t.Context()))
	_, err := resourceOf(t, client, manifest.Service).Watch(t.Context(), e.Name, "a")
	ct.Must(t, err)
	e.Eventually("the watch", func() bool { return countRequests(e, func(r testcluster.Request) bool { return r.IsWatch }) > 0 })
	if open.Load() == 0 {
		t.Fatal("the config's Dial was not used")
	}

	client.Close()
	if open.Load() != 0 {
		t.Fatalf("%d connections are open after Close", open.Load())
	}
	if config.UserAgent != e.Config.UserAgent || config.WarningHandler != nil {
		t.Fatal("the caller's config was changed")
	}
}

// serve returns a Client of a plain HTTP server, for the replies that a healthy API server never gives.
func serve(t *testing.T, hooks Hooks, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connect(t, &rest.Config{Host: server.URL}, hooks)
}

func TestReadyNamesTheFailingChecks(t *testing.T) {
	client := serve(t, Hooks{}, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "[+]ping ok\n[-]etcd failed: reason withheld\n[-]informer-sync failed: reason withheld", http.StatusInternalServerError)
	})
	if err := client.Ready(t.Context()); err == nil || IsPermanent(err) || !strings.HasSuffix(err.Error(), "have not passed: etcd, informer-sync") {
		t.Fatalf("got %v", err)
	}
}

func TestReadyPassesAGatewayWithoutReadyz(t *testing.T) {
	ct.Must(t, serve(t, Hooks{}, http.NotFound).Ready(t.Context()))
}

func TestForbiddenIsBelievedOnlyFromAServerThatHasStarted(t *testing.T) {
	succeeded := func(err error) bool { return err == nil }
	starting := func(err error) bool { return errors.Is(err, errStarting) && !IsPermanent(err) }
	for name, c := range map[string]struct {
		readyz, resent int // the status of /readyz, and of the request if it is sent again
		want           func(error) bool
	}{
		"RBAC has loaded since":  {http.StatusOK, http.StatusOK, succeeded},
		"really forbidden":       {http.StatusOK, http.StatusForbidden, apierrors.IsForbidden},
		"not ready":              {http.StatusInternalServerError, http.StatusOK, starting},
		"even readyz is refused": {http.StatusForbidden, http.StatusOK, starting},
		"no readyz":              {http.StatusNotFound, http.StatusOK, apierrors.IsForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			var sent atomic.Int64
			client := serve(t, Hooks{}, func(w http.ResponseWriter, r *http.Request) {
				switch body, _ := io.ReadAll(r.Body); {
				case r.URL.Path == "/readyz":
					w.WriteHeader(c.readyz)
				case string(body) != "body":
					w.WriteHeader(http.StatusBadRequest)
				case sent.Add(1) == 1:
					w.WriteHeader(http.StatusForbidden)
				default:
					w.WriteHeader(c.resent)
				}
			})
			if _, err := client.Typed.RESTClient().Post().AbsPath("/a").Body([]byte("body")).DoRaw(t.Context()); !c.want(err) {
				t.Fatalf("got %v", err)
			}
		})
	}
}

func TestServerTimeFollowsTheServersClock(t *testing.T) {
	date := time.Date(2001, time.February, 3, 4, 5, 6, 0, time.UTC)
	client := serve(t, Hooks{}, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Date", date.Format(http.TimeFormat)) })
	ct.Must(t, client.Ready(t.Context()))
	if got := client.ServerTime(); got.Sub(date).Abs() > time.Hour {
		t.Fatalf("the server's time is %s, want %s", got, date)
	}
}

func TestHooksGetEachRequestAndEachWarningOnce(t *testing.T) {
	var warnings, requests []string
	client := serve(t, Hooks{
		Warning: func(text string) { warnings = append(warnings, text) },
		Request: func(line string) { requests = append(requests, line) },
	}, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Warning", `299 - "deprecated"`) })
	for range 2 {
		ct.Must(t, client.Typed.RESTClient().Get().AbsPath("/a").Do(t.Context()).Error())
	}
	if !slices.Equal(warnings, []string{"deprecated"}) || len(requests) != 2 || !strings.HasPrefix(requests[0], "GET /a") {
		t.Fatalf("got the warnings %q and the requests %q", warnings, requests)
	}
}

func TestRefusingProxyIsNamedWithoutItsPassword(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer proxy.Close()
	address := &url.URL{Scheme: "http", User: url.UserPassword("jane", "hunter2"), Host: proxy.Listener.Addr().String()}

	err := connect(t, &rest.Config{Host: server.URL, Proxy: http.ProxyURL(address)}, Hooks{}).Ready(t.Context())
	if !IsPermanent(err) || !strings.Contains(err.Error(), address.Host) || strings.Contains(err.Error(), "hunter2") || !strings.Contains(Advice(err), "NO_PROXY") {
		t.Fatalf("got %v", err)
	}
}

// client-go caches each transport, with its dial function and any goroutines that reload certificates, until it is unreachable.
func TestClosedClientIsNotKeptByClientGo(t *testing.T) {
	e := ct.New(t)
	useAndClose := func() weak.Pointer[net.Dialer] {
		config, dialer := rest.CopyConfig(e.Cluster.Config), new(net.Dialer)
		config.Dial = dialer.DialContext
		config.NextProtos = []string{"http/1.1"} // The health check of a closed HTTP/2 connection would hold it for 30 seconds more.
		client, err := NewClient(config, Hooks{})
		ct.Must(t, err)
		defer client.Close()
		ct.Must(t, client.Ready(t.Context()))
		return weak.Make(dialer)
	}
	dialer := useAndClose()
	e.Eventually("the collection of the client's dialer", func() bool {
		runtime.GC()
		return dialer.Value() == nil
	})
}
