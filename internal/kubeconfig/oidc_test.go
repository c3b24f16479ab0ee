package kubeconfig

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/kube"
)

func idToken(validFor time.Duration) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(validFor).Unix())) + ".c2ln"
}

func TestOIDCAuthProvider(t *testing.T) {
	valid, expired := idToken(time.Hour), idToken(-time.Hour)
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path != "/token":
			fmt.Fprintf(w, `{"token_endpoint": "http://%s/token"}`, r.Host)
		case r.FormValue("refresh_token") == "good":
			fmt.Fprintf(w, `{"access_token": "a", "refresh_token": "rotated", "id_token": %q}`, valid)
		default:
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		}
	}))
	defer issuer.Close()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+valid {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()

	// get sends one request, and returns the kubeconfig's text after it. client-go caches tokens by client ID.
	get := func(clientID, token, refreshToken string) (string, error) {
		file := filepath.Join(t.TempDir(), "config")
		text := fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}],
users: [{name: u, user: {auth-provider: {name: oidc, config: {idp-issuer-url: %q, client-id: %q, id-token: %q, refresh-token: %q}}}}]}`,
			server.URL, issuer.URL, clientID, token, refreshToken)
		if err := os.WriteFile(file, []byte("# A test's kubeconfig.\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		cluster, err := Find(file, "")
		if err != nil {
			t.Fatal(err)
		}
		client, err := rest.HTTPClientFor(cluster.Config)
		if err != nil {
			t.Fatal(err)
		}
		response, err := client.Get(server.URL)
		if err != nil {
			return "", err
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			t.Errorf("%s: got %s", clientID, response.Status)
		}
		saved, err := os.ReadFile(file)
		return string(saved), err
	}

	if _, err := get("valid", valid, ""); err != nil {
		t.Errorf("a valid token gives %v", err)
	}
	if saved, err := get("refreshed", expired, "good"); err != nil || !strings.Contains(saved, valid) || !strings.Contains(saved, "rotated") {
		t.Errorf("a refresh gives %v, and saves:\n%s", err, saved)
	}
	for _, refreshToken := range []string{"", "revoked"} {
		if _, err := get("expired"+refreshToken, expired, refreshToken); !kube.IsPermanent(err) {
			t.Errorf("the refresh token %q gives %v, want an error that is not retried", refreshToken, err)
		}
	}
	server.Close()
	if _, err := get("valid", valid, ""); err == nil || kube.IsPermanent(err) {
		t.Errorf("a server that is down gives %v, want an error that is retried", err)
	}
}
