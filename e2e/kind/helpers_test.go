package kind_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

// patience is long enough for a busy machine. A passing test never uses it up.
const patience = 5 * time.Minute

// The tests share one cluster, so they run in stages.
const (
	asInstalled = iota // the cluster is as the first `up` left it
	afterUse           // each addon has done its work
	dayTwo             // cert-manager is changed and removed, and kube-proxy is edited
	afterAll           // everything is removed
	stageCount
)

var stages [stageCount]sync.WaitGroup

// inStage returns once the tests of earlier stages have ended. All tests have called it before any goes on.
func inStage(t *testing.T, stage int) { acrossStages(t, stage, stage) }

// acrossStages is inStage for a long test that may start in one stage and go on beside the tests of later ones.
func acrossStages(t *testing.T, from, to int) {
	stages[to].Add(1)
	t.Cleanup(stages[to].Done)
	t.Parallel()
	for earlier := range from {
		stages[earlier].Wait()
	}
}

func inParallel(t *testing.T) { inStage(t, asInstalled) }

// eventually waits until check returns nil, and fails with its last complaint.
func eventually(t *testing.T, check func(ctx context.Context) error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), 500*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	if err != nil {
		t.Fatalf("after %s: %v", patience, last)
	}
}

func resource(group, version, plural string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group, Version: version, Resource: plural}
}

func get(t *testing.T, kind schema.GroupVersionResource, namespace, name string) *unstructured.Unstructured {
	t.Helper()
	object, err := cluster.dynamic.Resource(kind).Namespace(namespace).Get(t.Context(), name, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return object
}

// list lists a kind in all namespaces.
func list(t *testing.T, kind schema.GroupVersionResource) []unstructured.Unstructured {
	t.Helper()
	objects, err := cluster.dynamic.Resource(kind).List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return objects.Items
}

func listPods(t *testing.T, namespace, selector string) []corev1.Pod {
	t.Helper()
	pods, err := cluster.core.Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		t.Fatal(err)
	}
	return pods.Items
}

func podLog(ctx context.Context, namespace, name string, options corev1.PodLogOptions) (string, error) {
	text, err := cluster.core.Pods(namespace).GetLogs(name, &options).DoRaw(ctx)
	if err != nil {
		return "", fmt.Errorf("read the log of %s/%s: %w", namespace, name, err)
	}
	return string(text), nil
}

// apply writes an object as a user would. The YAML must bear the name.
func apply(t *testing.T, kind schema.GroupVersionResource, namespace, name, yaml string) {
	t.Helper()
	_, err := cluster.dynamic.Resource(kind).Namespace(namespace).
		Patch(t.Context(), name, types.ApplyPatchType, []byte(yaml), metav1.PatchOptions{FieldManager: "a-user"})
	if err != nil {
		t.Fatal(err)
	}
}

// clusterCA holds the CA that cert-manager made, and no other.
func clusterCA(t *testing.T) *x509.CertPool {
	t.Helper()
	ca, err := cluster.core.Secrets("cert-manager").Get(t.Context(), "cluster-ca", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(ca.Data[corev1.TLSCertKey]) {
		t.Fatal("the CA's Secret holds no certificate")
	}
	return roots
}
