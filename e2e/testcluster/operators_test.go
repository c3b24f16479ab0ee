package testcluster

import (
	"crypto/tls"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

func TestOperatorsWriteStatusWhileTheirPodsAreReady(t *testing.T) {
	needCluster(t)
	t.Parallel()
	namespace := newNamespace(t)
	certificate := schema.GroupVersionResource{Group: "cert-manager.io", Version: "v1", Resource: "certificates"}
	prometheus := schema.GroupVersionResource{Group: "monitoring.coreos.com", Version: "v1", Resource: "prometheuses"}
	create(t, admin.CoreV1().Pods(namespace), newPod("operator", "prometheus-operator:1"))
	createCRD(t, newCRD(certificate, "Certificate"))
	createCRD(t, newCRD(prometheus, "Prometheus"))
	certificates := applyObject(t, certificate, "Certificate", namespace, map[string]any{"secretName": "tls", "dnsNames": []any{"example.com"}})

	for generation := int64(1); generation <= 2; generation++ {
		objects := applyObject(t, prometheus, "Prometheus", namespace, map[string]any{"replicas": generation})
		awaitCondition(t, objects, "main", "Available", generation)
		awaitCondition(t, objects, "main", "Reconciled", generation)
	}
	if hasCondition(t, certificates, "main", "Ready", 1) {
		t.Fatal("the Certificate is Ready though cert-manager has no pod")
	}

	create(t, admin.CoreV1().Pods(namespace), newPod("cert-manager", "cert-manager-controller:1"))
	awaitCondition(t, certificates, "main", "Ready", 1)
	secret, err := admin.CoreV1().Secrets(namespace).Get(t.Context(), "tls", metav1.GetOptions{})
	check(t, err)
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	check(t, err)
	check(t, pair.Leaf.VerifyHostname("example.com"))
}

// applyObject writes a custom object named "main", and returns its client.
func applyObject(t *testing.T, resource schema.GroupVersionResource, kind, namespace string, spec map[string]any) dynamic.ResourceInterface {
	t.Helper()
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(resource.GroupVersion().WithKind(kind))
	object.SetName("main")
	objects := dynamic.NewForConfigOrDie(cluster.Config).Resource(resource).Namespace(namespace)
	_, err := objects.Apply(t.Context(), "main", object, metav1.ApplyOptions{FieldManager: "test"})
	check(t, err)
	return objects
}

func awaitCondition(t *testing.T, objects dynamic.ResourceInterface, name, kind string, generation int64) {
	t.Helper()
	eventually(t, name+" is "+kind, func() bool { return hasCondition(t, objects, name, kind, generation) })
}

func hasCondition(t *testing.T, objects dynamic.ResourceInterface, name, kind string, generation int64) bool {
	t.Helper()
	object, err := objects.Get(t.Context(), name, metav1.GetOptions{})
	check(t, err)
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(item any) bool {
		condition, _ := item.(map[string]any)
		observed, _ := condition["observedGeneration"].(int64)
		return condition["type"] == kind && condition["status"] == "True" && observed == generation
	})
}
