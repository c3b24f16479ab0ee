package kind_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

// patience is long enough for a busy machine. A passing test never uses it up.
const patience = 5 * time.Minute

// others counts the tests that need the cluster as the first `up` left it.
var others sync.WaitGroup

// inParallel is t.Parallel for such a test. All of them have called it before any goes on.
func inParallel(t *testing.T) {
	others.Add(1)
	t.Cleanup(others.Done)
	t.Parallel()
}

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
