package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"example.com/bootstrap/e2e/testcluster"
)

func (e *env) editKubeconfig(edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) {
	e.t.Helper()
	config, err := clientcmd.LoadFromFile(e.kubeconfig)
	must(e.t, err)
	context := config.Contexts[testcluster.ContextName]
	if config.AuthInfos[context.AuthInfo] == nil {
		context.AuthInfo, config.AuthInfos["user"] = "user", &clientcmdapi.AuthInfo{}
	}
	edit(config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo])
	e.kubeconfig = filepath.Join(e.dir, "kubeconfig")
	must(e.t, clientcmd.WriteToFile(*config, e.kubeconfig))
}

func TestConnectionThatCannotWorkFailsAtOnceWithItsCause(t *testing.T) {
	t.Parallel()
	denying := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(denying.Close)
	for name, c := range map[string]struct {
		edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)
		says []string
	}{
		"bad credentials": {func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
			*user = clientcmdapi.AuthInfo{Token: "wrong"}
		},
			[]string{"rejects the kubeconfig's credentials"}},
		"an unknown CA": {func(cluster *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { cluster.CertificateAuthorityData = nil },
			[]string{"unknown authority", "fresh kubeconfig"}},
		"a proxy that refuses": {func(cluster *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { cluster.ProxyURL = denying.URL },
			[]string{"the proxy " + denying.URL + " refuses", "NO_PROXY"}},
		"a plugin that fails": {func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
			*user = clientcmdapi.AuthInfo{Exec: plugin("false")}
		},
			[]string{"getting credentials", "exec plugin"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.kubeconfig = e.cluster.Kubeconfig
			e.editKubeconfig(c.edit)
			e.run("wait", "api").expect(1, c.says...).expectNot("timed out")
		})
	}
}

func plugin(command string) *clientcmdapi.ExecConfig {
	return &clientcmdapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Command: command, InteractiveMode: clientcmdapi.NeverExecInteractiveMode}
}

func TestExpiredTokenOfAPluginIsRefreshed(t *testing.T) {
	e := newEnv(t)
	e.editKubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		// The proxy wants its client certificate too.
		e.write("credential.json", fmt.Sprintf(`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", `+
			`"status": {"token": "TOKEN", "clientCertificateData": %q, "clientKeyData": %q}}`, user.ClientCertificateData, user.ClientKeyData))
		*user = clientcmdapi.AuthInfo{Exec: plugin("sh")}
		user.Exec.Args = []string{"-c", `echo >>calls; sed "s/TOKEN/token$(grep -c '' calls)/" credential.json`}
	})
	var expired atomic.Bool
	e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.IsWrite && r.Resource == "configmaps" {
			expired.Store(true)
		}
		if token := req.Header.Get("Authorization"); token == "" || (expired.Load() && token == "Bearer token1") {
			refuse(w, http.StatusUnauthorized, "expired")
			return
		}
		req.Header.Del("Authorization")
		next.ServeHTTP(w, req)
	})
	e.stack(configMap("settings", "a: b"))
	e.up()
	e.expectWrites("configmaps", 2)
	e.expectField(theSettings, "b", "data", "a")
}

// This is also the test that --debug prints each request.
func TestWhatAStartingServerAnswersIsAskedAgain(t *testing.T) {
	e := newEnv(t)
	var started atomic.Bool
	answered := make(chan struct{})
	e.proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		switch {
		case r.Path == "/version" && !started.Load():
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"gitVersion": "v0.0.0-starting"}`)
		case r.Path == "/readyz" && !started.Load():
			<-answered
			started.Store(true)
			refuse(w, http.StatusInternalServerError, "not yet")
		default:
			next.ServeHTTP(w, req)
		}
	})
	e.write("defs/app/addon.yml", "namespace: $N")
	e.write("defs/app/resources/seen.yml.tmpl", configMap("seen", `version: "{{ .Cluster.Version }}"`))
	e.write("cluster.yml", "name: $N\naddon_paths: [defs]\naddons: {app: {}}")
	up := e.start("up", "--debug").says("GET /version")
	close(answered)
	up.expect(0)

	server, err := e.typed.ServerVersion()
	must(t, err)
	e.expectField(inNamespace(configMaps, "seen"), server.GitVersion, "data", "version")
}
