package kube

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

func TestMain(m *testing.M) { ct.Main(m) }

// connect returns a Client that is closed when the test ends.
func connect(t *testing.T, config *rest.Config, hooks Hooks) *Client {
	t.Helper()
	client, err := NewClient(config, hooks)
	ct.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

func resourceOf(t *testing.T, client *Client, kind schema.GroupKind) *Resource {
	t.Helper()
	resource, err := client.Resource(t.Context(), kind.WithVersion(""))
	ct.Must(t, err)
	return resource
}

// countRequests counts the proxy's requests that match.
func countRequests(e *ct.Env, matches func(testcluster.Request) bool) (count int) {
	for _, r := range e.Proxy.Requests() {
		if matches(r) {
			count++
		}
	}
	return count
}
