package mirror

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/redact"
)

// plainRegistry stands in for the network. Every host on it speaks only plain HTTP, and has no image.
type plainRegistry struct {
	mu    sync.Mutex
	plain int
	down  bool
	tries int
}

func (p *plainRegistry) RoundTrip(request *http.Request) (*http.Response, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tries++; p.down {
		return nil, errors.New("no route to host")
	} else if request.URL.Scheme == "https" {
		return nil, http.ErrSchemeMismatch
	}
	p.plain++
	answer := httptest.NewRecorder()
	if request.URL.Path != "/v2/" {
		answer.WriteHeader(http.StatusNotFound)
	}
	return answer.Result(), nil
}

func ask(t *testing.T, c *client, host string) error {
	_, err := c.digestAt(t.Context(), address{host: host, path: "app", tag: "v1"}, "v1")
	return err
}

func clientOn(t *testing.T, network http.RoundTripper, plainHosts ...string) *client {
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "REGISTRY_AUTH_FILE"} {
		t.Setenv(variable, t.TempDir())
	}
	c, err := newClient(Options{PlainHTTP: plainHosts, Emit: func(event.Event) {}, Secrets: &redact.Redactor{}})
	if err != nil {
		t.Fatal(err)
	}
	c.transport.inner = network
	return c
}

func TestPlainHTTPIsOnlyForLoopbackAndNamedHosts(t *testing.T) {
	for host, allowed := range map[string]bool{
		"localhost": true, "127.0.0.2:5000": true, "[::1]:5000": true, "named.example:5000": true,
		"named.example": false, "other.example:5000": false, "10.0.0.5:5000": false,
	} {
		network := &plainRegistry{}
		err := ask(t, clientOn(t, network, "named.example:5000"), host)
		if allowed && (err != nil || network.plain == 0) {
			t.Errorf("%s was not reached: %v", host, err)
		}
		if !allowed && (err == nil || !strings.HasSuffix(err.Error(), "pass --plain-http "+host) || network.plain > 0) {
			t.Errorf("%s got %d plain requests, and the error is %v", host, network.plain, err)
		}
	}
}

func TestRegistryThatNeverAnswersIsGivenUpOnOnce(t *testing.T) {
	network := &plainRegistry{down: true}
	c := clientOn(t, network)
	for range 3 {
		if err := ask(t, c, "down.example"); err == nil || err.Error() != "no route to host" {
			t.Errorf("the error is %v", err)
		}
	}
	if network.tries != maxAttempts {
		t.Errorf("it was tried %d times, want %d", network.tries, maxAttempts)
	}
}

func TestSpellingsOfOneImageHaveOneKey(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for text, want := range map[string]string{
		"busybox":                          "docker.io/library/busybox:latest",
		"index.docker.io/library/busybox":  "docker.io/library/busybox:latest",
		"team/app:v1":                      "docker.io/team/app:v1",
		"registry.example/app:v1" + digest: "registry.example/app" + digest,
	} {
		if a, err := parseAddress(text, false); err != nil || a.key() != want {
			t.Errorf("%s has the key %s (%v), want %s", text, a.key(), err, want)
		}
	}
}
