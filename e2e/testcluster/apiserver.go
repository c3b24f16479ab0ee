package testcluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"strings"

	"k8s.io/client-go/util/keyutil"
)

const (
	loopback       = "127.0.0.1"
	serviceCIDR    = "127.1.0.0/16"
	frontProxyUser = "front-proxy-client"
	portAttempts   = 10
)

var errStopped = errors.New("the cluster is stopped")

// "cluster" is the way to Services and kubelets, "controlplane" to webhook URLs.
const egressConfiguration = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
- name: controlplane
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
`

// StopAPIServer kills the API server. The other programs keep running.
func (c *Cluster) StopAPIServer() {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	c.simulation.stop()
	c.apiServer.kill()
	c.simulation, c.apiServer = nil, nil
}

// StartAPIServer starts it again on the same port, and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) (err error) {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	switch {
	case c.stopped:
		return errStopped
	case c.apiServer != nil:
		return errors.New("the API server is running already")
	}
	if err := c.startAPIServer(ctx); err != nil {
		return err
	}
	c.simulation, err = simulate(c)
	return err
}

// startAPIServerOnFreePort picks from below the ephemeral range, so that no
// outgoing connection takes the port while the server is stopped.
func (c *Cluster) startAPIServerOnFreePort(ctx context.Context) (err error) {
	for range portAttempts {
		c.port = 20000 + rand.IntN(12000)
		server := "https://" + net.JoinHostPort(loopback, strconv.Itoa(c.port))
		if c.Kubeconfig, c.Config, err = c.writeKubeconfig(server, adminUser, adminGroup); err != nil {
			return err
		}
		if c.client, err = typedClient(c.Config); err != nil {
			return err
		}
		if err = c.startAPIServer(ctx); err == nil || !strings.Contains(err.Error(), "address already in use") {
			return err
		}
	}
	return err
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	// Binding first means that the probe never talks to someone else's server.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, strconv.Itoa(c.port)))
	if err != nil {
		return fmt.Errorf("start kube-apiserver: %w", err)
	}
	_ = listener.Close()

	server, err := c.workspace.startProcess(c.programs.APIServer,
		"--bind-address="+loopback,
		"--advertise-address="+loopback,
		"--secure-port="+strconv.Itoa(c.port),
		"--endpoint-reconciler-type=none", // An endpoint may not be on loopback.
		"--service-cluster-ip-range="+serviceCIDR,
		"--etcd-servers=unix://"+c.workspace.path(etcdSocket),
		"--egress-selector-config-file=egress.yaml",
		"--kubelet-preferred-address-types=InternalIP",
		"--authorization-mode=RBAC",
		"--allow-privileged",
		"--profiling=false",
		"--client-ca-file=ca.crt",
		"--tls-cert-file=apiserver.crt",
		"--tls-private-key-file=apiserver.key",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=service-account.key",
		"--service-account-signing-key-file=service-account.key",
		"--proxy-client-cert-file=front-proxy.crt",
		"--proxy-client-key-file=front-proxy.key",
		"--requestheader-client-ca-file=front-proxy-ca.crt",
		"--requestheader-allowed-names="+frontProxyUser,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	)
	if err != nil {
		return err
	}
	if err := server.await(ctx, c.probeAPIServer); err != nil {
		server.kill()
		return err
	}
	c.apiServer = server
	return nil
}

func (c *Cluster) probeAPIServer(ctx context.Context) error {
	// The server makes its namespaces in the background, even after it is ready.
	for _, path := range []string{"/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"} {
		if err := c.client.Discovery().RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) writeAPIServerFiles() error {
	serving, err := c.ca.issueServer(loopback, "localhost", "kubernetes.default.svc")
	if err != nil {
		return err
	}
	frontProxyCA, err := newAuthority("front-proxy-ca")
	if err != nil {
		return err
	}
	frontProxy, err := frontProxyCA.issueClient(frontProxyUser)
	if err != nil {
		return err
	}
	tokenKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		"ca.crt":              c.ca.certPEM,
		"apiserver.crt":       serving.certPEM,
		"apiserver.key":       serving.keyPEM,
		"front-proxy-ca.crt":  frontProxyCA.certPEM,
		"front-proxy.crt":     frontProxy.certPEM,
		"front-proxy.key":     frontProxy.keyPEM,
		"service-account.key": tokenKey,
		"egress.yaml":         fmt.Appendf(nil, egressConfiguration, c.workspace.path(networkSocket)),
	} {
		if err := os.WriteFile(c.workspace.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
