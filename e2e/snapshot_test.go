package e2e

import (
	"regexp"
	"strings"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// snapshot is the YAML of each of a test's objects, with $N for its name and less what the cluster makes up.
type snapshot map[string]string

var (
	snapshotNamespaced = []string{configMaps, secrets, services, serviceAccounts, pods, claims, deployments, daemonSets, jobs, roles, roleBindings}
	snapshotCluster    = []string{namespaces, crds, clusterRoles, "rbac.authorization.k8s.io/v1/clusterrolebindings", webhookConfigs, "scheduling.k8s.io/v1/priorityclasses"}
)

// snapshot asks the cluster, and not the record, so it also finds orphans.
func (e *env) snapshot() snapshot {
	e.t.Helper()
	state := snapshot{}
	collect := func(resource, namespace string) (found []unstructured.Unstructured) {
		list, err := e.client(ref{resource, namespace, ""}).List(e.t.Context(), metav1.ListOptions{})
		must(e.t, err)
		for _, o := range list.Items {
			automatic := len(o.GetOwnerReferences()) > 0 || o.GetName() == "default" || o.GetName() == "kube-root-ca.crt" ||
				(resource == pods && o.GetGenerateName() != "") || o.Object["type"] == "bootstrap/revision" // A history depends on the way there.
			if !automatic && strings.Contains(o.GetNamespace()+o.GetName(), e.id) {
				found = append(found, o)
				state[strings.ReplaceAll(o.GetKind()+" "+o.GetNamespace()+"/"+o.GetName(), e.id, "$N")] = e.normalise(o.DeepCopy())
			}
		}
		return found
	}
	for _, resource := range snapshotCluster {
		for _, o := range collect(resource, "") {
			switch resource {
			case namespaces:
				for _, inner := range snapshotNamespaced {
					collect(inner, o.GetName())
				}
			case crds:
				plural, group, _ := strings.Cut(o.GetName(), ".")
				collect(group+"/v1/"+plural, "")
			}
		}
	}
	return state
}

func (e *env) normalise(o *unstructured.Unstructured) string {
	for _, path := range []string{
		"status", "metadata managedFields", "metadata uid", "metadata resourceVersion", "metadata creationTimestamp", "metadata generation",
		"metadata annotations deployment.kubernetes.io/revision", "metadata annotations deprecated.daemonset.template.generation",
		"spec clusterIP", "spec clusterIPs",
	} {
		unstructured.RemoveNestedField(o.Object, strings.Fields(path)...)
	}
	text, err := yaml.Marshal(o.Object)
	must(e.t, err)
	return generated.ReplaceAllString(strings.ReplaceAll(string(text), e.id, "$N"), "$1")
}

var generated = regexp.MustCompile(`(kube-api-access-|controller-uid: |caBundle: )\S+`)

func (e *env) expectSame(want, got snapshot, output string) {
	e.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		e.t.Fatalf("the cluster differs from that of a clean run (-clean +got):\n%s\n%s", diff, output)
	}
}
