package testcluster

import (
	"crypto/rand"
	"fmt"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	// ContextName is the one context in every kubeconfig of a test cluster.
	ContextName = "testcluster"

	adminUser  = "admin"
	adminGroup = "system:masters"
)

// UserKubeconfig writes a kubeconfig for a user who may do only what RBAC
// grants to that name and those groups.
func (c *Cluster) UserKubeconfig(name string, groups ...string) (path string, err error) {
	path, _, err = c.writeKubeconfig(c.Config.Host, name, groups...)
	return path, err
}

func (c *Cluster) writeKubeconfig(server, user string, groups ...string) (string, *rest.Config, error) {
	pair, err := c.ca.issueClient(user, groups...)
	if err != nil {
		return "", nil, err
	}
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{ContextName: {Server: server, CertificateAuthorityData: c.ca.certPEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {ClientCertificateData: pair.certPEM, ClientKeyData: pair.keyPEM}},
		Contexts:       map[string]*clientcmdapi.Context{ContextName: {Cluster: ContextName, AuthInfo: user}},
		CurrentContext: ContextName,
	})
	if err != nil {
		return "", nil, fmt.Errorf("encode a kubeconfig for %s: %w", user, err)
	}
	path := c.workspace.path(fmt.Sprintf("kubeconfig-%.8s", rand.Text()))
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return "", nil, err
	}
	return path, &rest.Config{
		Host:            server,
		QPS:             -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.ca.certPEM, CertData: pair.certPEM, KeyData: pair.keyPEM},
	}, nil
}
