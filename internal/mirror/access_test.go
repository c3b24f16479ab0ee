package mirror_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/bootstrap/e2e/sopstest"
)

func expectNone(t *testing.T, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%q shows in:\n%s", secret, text)
		}
	}
}

func TestDockersCredentialsAreUsedAndNeverShown(t *testing.T) {
	inFolder(t)
	source, target, image := newServer(t), newServer(t), newImage("linux/amd64")
	writeConfig(t, target, source.put(t, "app:v1", image))
	const pullPassword, pushPassword, wrongPassword, token = "zq-pull-7431", "zq-push-9265", "zq-wrong-3589", "zq-token-7932"
	refuse := func(w http.ResponseWriter, r *http.Request, challenge string) bool {
		_, password, _ := r.BasicAuth()
		w.Header().Set("WWW-Authenticate", challenge)
		http.Error(w, fmt.Sprintf(`{"errors": [{"code": "UNAUTHORIZED", "message": "not valid: %s %s"}]}`, password, r.Header.Get("Authorization")), http.StatusUnauthorized)
		return true
	}
	source.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		return password != pullPassword && refuse(w, r, `Basic realm="test"`)
	})
	var overQuota atomic.Bool
	target.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); r.URL.Path == "/token" && password == pushPassword {
			fmt.Fprintf(w, `{"token": %q}`, token)
			return true
		}
		return ((overQuota.Load() && r.Method == http.MethodPut) || r.Header.Get("Authorization") != "Bearer "+token) && refuse(w, r, fmt.Sprintf(`Bearer realm="%s/token",service="test"`, target.URL))
	})
	encode := func(password string) string { return base64.StdEncoding.EncodeToString([]byte("me:" + password)) }
	logIn := func(pull, push string) {
		write(t, "config.json", `{"auths": {%q: {"auth": %q}}, "credHelpers": {%q: "test"}}`, source.host, encode(pull), target.host)
		write(t, "docker-credential-test", "#!/bin/sh\necho '{\"Username\": \"me\", \"Secret\": \"%s\"}'\n", push)
	}
	t.Setenv("PATH", must(os.Getwd())+":"+os.Getenv("PATH"))

	shown := expect(t, "fetch --images", 2, "401 Unauthorized", "docker login "+source.host).all
	logIn(wrongPassword, wrongPassword)
	shown += expect(t, "fetch --images --debug", 2, "not valid: (hidden)").all
	logIn(pullPassword, wrongPassword)
	shown += expect(t, "fetch --images --debug -o json", 0).all
	shown += expect(t, "push --debug -o json", 1, "docker login "+target.host).all
	logIn(pullPassword, pushPassword)
	overQuota.Store(true)
	shown += expect(t, "push", 1, "not valid:  Bearer (hidden)").all
	overQuota.Store(false)
	shown += expect(t, "push --debug", 0, "debug: PUT "+target.URL+"/v2/k8s/app/manifests/v1: 201 Created").all
	expectNone(t, shown+describeFolder(t, "cache"), "zq-", encode(pullPassword), encode(pushPassword), encode(wrongPassword))
	target.intercept(nil)
	target.expectImage(t, "k8s/app:v1", image)

	write(t, "config.json", `{"credsStore": "absent"}`)
	expect(t, "push", 1, "cannot read Docker's credentials", "docker-credential-absent")
}

func TestPrivateCAMustBeNamed(t *testing.T) {
	inFolder(t)
	source, target, image := startServer(t, (*httptest.Server).StartTLS), startServer(t, (*httptest.Server).StartTLS), newImage("linux/amd64")
	writeConfig(t, target, source.put(t, "app:v1", image))
	write(t, "ca.pem", "%s", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}))
	expect(t, "fetch --images", 2, "certificate is not trusted", "--ca-file")
	expect(t, "fetch --images --ca-file ca.pem", 0)
	expect(t, "push --plain-http "+target.host, 1, "certificate is not trusted")
	target.expectRequests(t, 0, "", "")
	expect(t, "push --ca-file ca.pem", 0)
	target.expectImage(t, "k8s/app:v1", image)
}

func TestNameFromSopsStaysOutOfOutputAndCache(t *testing.T) {
	key := sopstest.NewKey(t).Setenv()
	source, target, image := newServer(t), newServer(t), newImage("linux/amd64")
	vars := key.Encrypt("yaml", "image: "+source.host+"/skunkworks/app:prototype")
	inFolder(t)
	write(t, "vars.yaml", "%s", vars)
	// The cluster that is rendered last knows nothing of the secret.
	write(t, "cluster.yml", `
image_repository: %s
addons: {web: {%s}}
clusters: {a: {context: a, vars_files: [vars.yaml]}, b: {context: b, vars: {image: "${plain}"}}}`, target.host, pod("web", "${image}"))
	t.Setenv("plain", source.put(t, "open:v1", newImage("linux/amd64")))
	source.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		http.Error(w, fmt.Sprintf(`{"errors": [{"message": "cannot serve %s"}]}`, r.URL.Path), http.StatusInternalServerError)
		return true
	})
	shown := expect(t, "fetch --images", 2, "addon web of cluster a: cannot fetch (hidden)").all
	source.intercept(nil)
	source.put(t, "skunkworks/app:prototype", image)
	shown += expect(t, "fetch --images --debug -o json", 0, source.host+"/open:v1").all
	shown += expect(t, "push --debug -o json", 0, target.host+"/open:v1").all
	expectNone(t, shown+describeFolder(t, "cache"), "skunkworks", "prototype")
	target.expectImage(t, "skunkworks/app:prototype", image)
}
