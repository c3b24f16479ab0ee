package history

import (
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

// referenceName stands for a history's name in its references. Nothing is ever stored in the namespace of that name.
const referenceName = "reference"

var stateNamespaces = []string{"kube-system", "state"}

// cluster is a control plane that many histories share.
type cluster struct {
	*testcluster.Cluster
	// references has the server's answer for each manifest.
	references sync.Map
}

func startCluster(t *testing.T) *cluster {
	c := clustertest.StartCluster(t, testcluster.Options{NoControllerManager: true})
	e := clustertest.On(t, c)
	definition := manifest("CustomResourceDefinition", "widgets.history.test", fields{"spec": definitionSpec("history.test", "Widget")})
	e.Create(clustertest.Namespace(referenceName), clustertest.Namespace(stateNamespaces[1]), toJSON(definition))
	// The garbage collector looks for new kinds only twice a minute, so it starts once Widgets are served.
	e.Eventually("Widgets in discovery", func() bool {
		_, lists, _ := e.Typed.Discovery().ServerGroupsAndResources()
		return strings.Contains(toJSON(lists), `"widgets"`)
	})
	must(t, c.StartControllerManager(t.Context()))
	return &cluster{Cluster: c}
}

// reference gives the object as a new cluster would store it, from a dry run of its creation where nothing has its name.
func (h *history) reference(w wanted) *unstructured.Unstructured {
	question := strings.ReplaceAll(toJSON(w.manifest), h.Name, referenceName)
	answer, cached := h.cluster.references.Load(question)
	if !cached {
		namespace := referenceName
		if isClusterScoped(w.Kind) {
			namespace = ""
		}
		stored, err := h.client(w.Kind, namespace).Create(h.T.Context(), h.parse(question), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		must(h.T, err)
		stored.SetManagedFields(nil)
		answer = toJSON(stored)
		h.cluster.references.Store(question, answer)
	}
	return h.parse(strings.ReplaceAll(answer.(string), referenceName, h.Name))
}

func (h *history) parse(text string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	must(h.T, o.UnmarshalJSON([]byte(text)))
	return o
}
