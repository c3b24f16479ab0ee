package download

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// IsURL reports whether text is a URL, as opposed to a path.
func IsURL(text string) bool { return strings.Contains(text, "://") }

var (
	userInfo = regexp.MustCompile(`://[^/\s]*@`)
	// unescapedUserInfo matches a login whose password holds a slash. A host and port differ by having only digits after the colon.
	unescapedUserInfo = regexp.MustCompile(`://[^/\s:\[]*:(\d*[^\d/\s]|/)\S*@`)
	query             = regexp.MustCompile(`\?\S*`)
)

// Redact takes out the parts of a URL that can hold a password or token.
func Redact(address string) string {
	return query.ReplaceAllString(withoutLogin(address), "?...")
}

func withoutLogin(address string) string {
	return unescapedUserInfo.ReplaceAllString(userInfo.ReplaceAllString(address, "://"), "://")
}

// NewClient makes a client that honours the proxy variables, and refuses a redirect from HTTPS to HTTP. config may
// be nil.
func NewClient(config *tls.Config) *http.Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	// A program that imports this package may have wrapped or replaced the default transport.
	if standard, ok := http.DefaultTransport.(*http.Transport); ok {
		transport = standard.Clone()
	}
	// Some servers declare a .tgz as gzip-encoded, and unpacking it would change its hash.
	transport.TLSClientConfig, transport.DisableCompression = config, true
	return &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		switch {
		case len(via) >= 10:
			return Permanent(errors.New("it redirects more than 10 times"))
		case via[0].URL.Scheme == "https" && next.URL.Scheme != "https":
			return Permanent(errors.New("it redirects from HTTPS to plain HTTP"))
		}
		return nil
	}}
}

var defaultClient = NewClient(nil)

// StatusError is an HTTP status other than 200.
type StatusError int

func (e StatusError) Error() string {
	return fmt.Sprintf("the server answers %d %s", int(e), http.StatusText(int(e)))
}

// ErrorForStatus returns a StatusError, marked as permanent unless a retry may get a better answer.
func ErrorForStatus(status int) error {
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return StatusError(status)
	}
	return Permanent(StatusError(status))
}

// URL describes the download of an HTTP or HTTPS address. client and login may be nil.
func URL(address string, client *http.Client, login *url.Userinfo) Item {
	if client == nil {
		client = defaultClient
	}
	return Item{Name: address, Open: func(ctx context.Context) (io.ReadCloser, int64, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil || request.URL.Host == "" || (request.URL.Scheme != "http" && request.URL.Scheme != "https") {
			return nil, 0, Permanent(errors.New("it is not a valid http:// or https:// URL; a password in it must be percent-encoded"))
		}
		request.Header.Set("User-Agent", "bootstrap")
		if login != nil {
			password, _ := login.Password()
			request.SetBasicAuth(login.Username(), password)
		}
		response, err := client.Do(request)
		if err != nil {
			return nil, 0, err
		}
		if response.StatusCode != http.StatusOK {
			response.Body.Close()
			return nil, 0, ErrorForStatus(response.StatusCode)
		}
		return response.Body, response.ContentLength, nil
	}}
}
