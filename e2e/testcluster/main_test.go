package testcluster

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// The tests share one cluster, whose worker has a CNI.
var (
	cluster *Cluster
	admin   kubernetes.Interface
)

func TestMain(m *testing.M) {
	if os.Getenv(victimVariable) != "" {
		runVictim()
	}
	flag.Parse()
	if testing.Short() {
		os.Exit(m.Run())
	}
	if err := runWithCluster(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithCluster(m *testing.M) (err error) {
	ctx := context.Background()
	if cluster, err = Start(ctx, Options{NeedCNI: true, NoNodes: true, NoControllerManager: true}); err != nil {
		return err
	}
	defer cluster.Stop()
	if err := cluster.AddNode(ctx, Node{Name: "worker"}); err != nil {
		return err
	}
	if err := cluster.StartControllerManager(ctx); err != nil {
		return err
	}
	admin = cluster.client
	if _, err := admin.CoreV1().Pods("kube-system").Create(ctx, cniPod("worker"), metav1.CreateOptions{}); err != nil {
		return err
	}
	if m.Run() != 0 {
		return fmt.Errorf("tests failed; the cluster's logs:\n%s", cluster.Logs())
	}
	return nil
}

// needCluster skips the test under -short, when TestMain starts no cluster.
func needCluster(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a cluster")
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want one with %q", err, part)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), probePeriod, 90*time.Second, true,
		func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		t.Fatalf("wait until %s: %v", what, err)
	}
}

type creator[T any] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
}

func create[T any](t *testing.T, client creator[T], object T) T {
	t.Helper()
	created, err := client.Create(t.Context(), object, metav1.CreateOptions{})
	check(t, err)
	return created
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// newNamespace returns one that admits pods.
func newNamespace(t *testing.T) string {
	t.Helper()
	name := create(t, admin.CoreV1().Namespaces(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}).Name
	eventually(t, "the default ServiceAccount exists", func() bool {
		_, err := admin.CoreV1().ServiceAccounts(name).Get(t.Context(), "default", metav1.GetOptions{})
		return err == nil
	})
	return name
}

func newPod(name, image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}},
	}
}

func cniPod(node string) *corev1.Pod {
	pod := newPod("cni-"+node, "cni:1")
	pod.Spec.NodeName, pod.Spec.HostNetwork = node, true
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "cni", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: cniFolder}}}}
	return pod
}

// awaitPod waits for a phase, or for the reason why the first container waits.
func awaitPod(t *testing.T, namespace, name, state string) (pod *corev1.Pod) {
	t.Helper()
	eventually(t, "pod "+name+" is "+state, func() bool {
		var err error
		if pod, err = admin.CoreV1().Pods(namespace).Get(t.Context(), name, metav1.GetOptions{}); err != nil {
			return false
		}
		if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].State.Waiting != nil {
			return statuses[0].State.Waiting.Reason == state
		}
		return string(pod.Status.Phase) == state
	})
	return pod
}

// createBackend makes a pod and a Service for it.
func createBackend(t *testing.T, namespace, name, image string) {
	t.Helper()
	create(t, admin.CoreV1().Pods(namespace), newPod(name, image))
	create(t, admin.CoreV1().Services(namespace), &corev1.Service{ObjectMeta: named(name), Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": name},
		Ports:    []corev1.ServicePort{{Port: 443, TargetPort: intstr.FromInt32(8443)}},
	}})
}

func newCRD(resource schema.GroupVersionResource, kind string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: named(resource.GroupResource().String()),
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: resource.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: resource.Resource},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: resource.Version, Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}

// createCRD returns once both forms of discovery serve the kind.
func createCRD(t *testing.T, crd *apiextensionsv1.CustomResourceDefinition) {
	t.Helper()
	create(t, apiextensions.NewForConfigOrDie(cluster.Config).ApiextensionsV1().CustomResourceDefinitions(), crd)
	eventually(t, crd.Name+" is served", func() bool {
		aggregated, legacy := discovers(t, cluster.Config, crd.Spec.Group, crd.Spec.Names.Kind)
		return aggregated && legacy
	})
}
