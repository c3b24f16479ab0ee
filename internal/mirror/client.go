package mirror

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/redact"
)

// client talks to registries for one command.
type client struct {
	puller    *remote.Puller
	pusher    *remote.Pusher
	transport *guardedTransport
	emit      event.Sink
	// unreachable has the error of each host that has used up its attempts without ever answering. Its other images
	// fail at once, where each would take minutes behind a firewall that drops packets.
	unreachable sync.Map
}

func newClient(o Options) (*client, error) {
	for _, host := range o.PlainHTTP {
		if parsed, err := url.Parse("//" + host); err != nil || host == "" || parsed.Host != host {
			return nil, fmt.Errorf("--plain-http takes a registry's HOST or HOST:PORT, not %q", download.Redact("://" + host)[3:])
		}
	}
	config, err := trusting(o.CAFiles)
	if err != nil {
		return nil, err
	}
	c := &client{transport: &guardedTransport{inner: download.NewClient(config).Transport, plainHosts: o.PlainHTTP, secrets: o.Secrets, emit: o.Emit}, emit: o.Emit}
	options := []remote.Option{
		remote.WithTransport(c.transport), remote.WithAuthFromKeychain(keychain{o.Secrets}), remote.WithUserAgent("bootstrap"), remote.WithJobs(maxTransfers),
		// The library's own retries are silent, can't be interrupted, and don't cover a download that breaks off.
		remote.WithRetryBackoff(remote.Backoff{Steps: 1}), remote.WithRetryStatusCodes(),
	}
	if c.puller, err = remote.NewPuller(options...); err != nil {
		return nil, err
	}
	c.pusher, err = remote.NewPusher(options...)
	return c, err
}

// trusting returns the TLS settings that trust the certificates in the files too, or nil if there are no files.
func trusting(files []string) (*tls.Config, error) {
	if len(files) == 0 {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
		if !roots.AppendCertsFromPEM(data) {
			return nil, fmt.Errorf("--ca-file: %s holds no certificate in PEM", file)
		}
	}
	return &tls.Config{RootCAs: roots}, nil
}

// repository returns the library's name for the repository of an address.
func (c *client) repository(a address) (name.Repository, error) {
	var options []name.Option
	if c.transport.allowsPlain(a.host) {
		options = append(options, name.Insecure) // It adds HTTP as a second choice. Certificates are still checked.
	}
	registry, err := name.NewRegistry(a.host, options...)
	return registry.Repo(a.path), err
}

// guardedTransport refuses plain HTTP, except to loopback and to the hosts that the user has named. The library by
// itself would fall back to it for every private address, and send the credentials there.
type guardedTransport struct {
	inner      http.RoundTripper
	plainHosts []string
	emit       event.Sink
	secrets    *redact.Redactor // learns each token that is sent
	tokens     sync.Map         // those that it has learnt
	answered   sync.Map         // the hosts that have given any response
}

// subjectKey is the key, in a request's context, of the address that the request is about.
type subjectKey struct{}

// plainHTTPError names a host that could only be reached without TLS.
type plainHTTPError string

func (host plainHTTPError) Error() string {
	return fmt.Sprintf("%s has no TLS; if that is intended, pass --plain-http %[1]s", string(host))
}

func (t *guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !t.allowsPlain(request.URL.Host) {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, plainHTTPError(request.URL.Host)
	}
	if _, token, found := strings.Cut(request.Header.Get("Authorization"), " "); found {
		if _, known := t.tokens.Load(token); !known {
			t.secrets.Learn(token)
			t.tokens.Store(token, true)
		}
	}
	response, err := t.inner.RoundTrip(request)
	outcome := "no answer"
	if err == nil {
		t.answered.Store(request.URL.Host, true)
		outcome = response.Status
	}
	// The query is left out, as it may hold a token.
	subject, _ := request.Context().Value(subjectKey{}).(address)
	line := fmt.Sprintf("%s %s://%s%s: %s", request.Method, request.URL.Scheme, request.URL.Host, request.URL.Path, outcome)
	t.emit(event.Event{Type: event.TypeDebug, Message: subject.hideIn(line)})
	return response, err
}

func (t *guardedTransport) allowsPlain(host string) bool {
	hostname := (&url.URL{Host: host}).Hostname()
	return hostname == "localhost" || net.ParseIP(hostname).IsLoopback() ||
		slices.ContainsFunc(t.plainHosts, func(allowed string) bool { return strings.EqualFold(allowed, host) })
}

// keychain finds Docker's credentials, and makes them secret, in case a registry quotes one in an error.
type keychain struct{ secrets *redact.Redactor }

func (k keychain) Resolve(resource authn.Resource) (authn.Authenticator, error) {
	return k.ResolveContext(context.Background(), resource)
}

func (k keychain) ResolveContext(ctx context.Context, resource authn.Resource) (authn.Authenticator, error) {
	// A credential helper takes no context, and may wait for a person.
	authenticator, err := parallel.Abandon(ctx, func() (authn.Authenticator, error) { return authn.DefaultKeychain.Resolve(resource) })
	var login *authn.AuthConfig
	if err == nil {
		login, err = authn.Authorization(ctx, authenticator)
	}
	if err != nil {
		return nil, download.Permanent(fmt.Errorf("cannot read Docker's credentials: %w", err))
	}
	k.secrets.Learn(login.Password, login.IdentityToken)
	return authenticator, nil
}

// digestAt asks which manifest a tag or digest stands for in an image's repository. It returns the zero Hash if the
// registry has none or won't say, and leaves it to the caller's next request to find out which.
func (c *client) digestAt(ctx context.Context, a address, identifier string) (digest v1.Hash, _ error) {
	err := c.try(ctx, a, stallLimit, func(ctx context.Context, repository name.Repository, _ func()) error {
		found, err := c.puller.Head(ctx, referenceIn(repository, identifier))
		switch {
		case err == nil:
			digest = found.Digest
		// Some registries deny access to a repository that does not exist yet, and the protocol makes the headers optional.
		case hasStatus(err, http.StatusNotFound, http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed),
			strings.Contains(err.Error(), "response did not include"):
		default:
			return err
		}
		return nil
	})
	return digest, err
}
