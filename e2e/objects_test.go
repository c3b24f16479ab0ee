package e2e

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/yaml"
)

// naive applies objects as kubectl does: in the order given, with the kinds that discovery listed at its start.
type naive struct {
	*env
	client  *dynamic.DynamicClient
	mapper  meta.RESTMapper
	manager string
}

func (e *env) newNaive(config *rest.Config, manager string) *naive {
	e.t.Helper()
	groups, err := restmapper.GetAPIGroupResourcesWithContext(e.t.Context(), discovery.NewDiscoveryClientForConfigOrDie(config))
	must(e.t, err)
	return &naive{e, dynamic.NewForConfigOrDie(config), restmapper.NewDiscoveryRESTMapper(groups), manager}
}

func (n *naive) each(documents []string, send func(dynamic.ResourceInterface, *unstructured.Unstructured) error) error {
	for _, document := range documents {
		object := &unstructured.Unstructured{}
		must(n.t, yaml.Unmarshal([]byte(n.expand(document)), object))
		kind := object.GroupVersionKind()
		mapping, err := n.mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return err
		}
		if mapping.Scope == meta.RESTScopeNamespace && object.GetNamespace() == "" {
			object.SetNamespace(n.id)
		}
		if err := send(n.client.Resource(mapping.Resource).Namespace(object.GetNamespace()), object); err != nil {
			return err
		}
	}
	return nil
}

func (n *naive) apply(documents ...string) error {
	return n.each(documents, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		_, err := client.Apply(n.t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: n.manager, Force: true})
		return err
	})
}

// expectDefeat shows that the race is real: the naive apply fails, for the reason given.
func (n *naive) expectDefeat(reason string, documents ...string) {
	n.t.Helper()
	if err := n.apply(documents...); err == nil || !strings.Contains(err.Error(), reason) {
		n.t.Fatalf("a naive apply gave %v, want an error with %q", err, reason)
	}
}

// create makes objects as somebody else, and waits out the races.
func (e *env) create(documents ...string) { e.createAs("someone", documents...) }

func (e *env) createAs(manager string, documents ...string) {
	e.t.Helper()
	n := e.newNaive(e.cluster.Config, manager)
	for _, document := range documents {
		e.eventually("the creation of "+document, func() bool {
			err := n.each([]string{document}, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
				_, err := client.Create(e.t.Context(), object, metav1.CreateOptions{FieldManager: manager})
				return err
			})
			if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
				n = e.newNaive(e.cluster.Config, manager)
				return false
			}
			must(e.t, err)
			return true
		})
	}
}

// ref addresses an object as GROUP/VERSION/RESOURCE, namespace and name.
type ref struct{ resource, namespace, name string }

func inNamespace(resource, name string) ref { return ref{resource, "$N", name} }
func inCluster(resource, name string) ref   { return ref{resource, "", name} }

const (
	namespaces      = "/v1/namespaces"
	configMaps      = "/v1/configmaps"
	secrets         = "/v1/secrets"
	services        = "/v1/services"
	pods            = "/v1/pods"
	claims          = "/v1/persistentvolumeclaims"
	serviceAccounts = "/v1/serviceaccounts"
	deployments     = "apps/v1/deployments"
	daemonSets      = "apps/v1/daemonsets"
	jobs            = "batch/v1/jobs"
	roles           = "rbac.authorization.k8s.io/v1/roles"
	roleBindings    = "rbac.authorization.k8s.io/v1/rolebindings"
	clusterRoles    = "rbac.authorization.k8s.io/v1/clusterroles"
	crds            = "apiextensions.k8s.io/v1/customresourcedefinitions"
	webhookConfigs  = "admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
	leases          = "coordination.k8s.io/v1/leases"
	widgets         = "$N.test/v1/widgets"
)

func (e *env) client(r ref) dynamic.ResourceInterface {
	parts := strings.Split(e.expand(r.resource), "/")
	return e.dynamic.Resource(schema.GroupVersionResource{Group: parts[0], Version: parts[1], Resource: parts[2]}).Namespace(e.expand(r.namespace))
}

// find gives nil for an object that doesn't exist.
func (e *env) find(r ref) *unstructured.Unstructured {
	e.t.Helper()
	object, err := e.client(r).Get(e.t.Context(), e.expand(r.name), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(e.t, err)
	return object
}

func (e *env) get(r ref) *unstructured.Unstructured {
	e.t.Helper()
	object := e.find(r)
	if object == nil || object.GetDeletionTimestamp() != nil {
		e.t.Fatalf("%s is gone", e.expand(fmt.Sprint(r)))
	}
	return object
}

func (e *env) expectGone(refs ...ref) {
	e.t.Helper()
	for _, r := range refs {
		if e.find(r) != nil {
			e.t.Fatalf("%s exists", e.expand(fmt.Sprint(r)))
		}
	}
}

// expectField compares a field, as fmt prints it. An absent one is <nil>.
func (e *env) expectField(r ref, want string, path ...string) {
	e.t.Helper()
	value, _, _ := unstructured.NestedFieldNoCopy(e.get(r).Object, path...)
	if got := fmt.Sprint(value); got != e.expand(want) {
		e.t.Fatalf("%v of %s is %s, want %s", path, r.name, got, e.expand(want))
	}
}

// patch merges YAML into an object, as the given field manager.
func (e *env) patch(manager string, r ref, change string, subresource ...string) {
	e.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(e.expand(change)))
	must(e.t, err)
	_, err = e.client(r).Patch(e.t.Context(), e.expand(r.name), types.MergePatchType, data, metav1.PatchOptions{FieldManager: manager}, subresource...)
	must(e.t, err)
}

func (e *env) startDeleting(r ref) {
	e.t.Helper()
	must(e.t, e.client(r).Delete(e.t.Context(), e.expand(r.name), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

func (e *env) delete(r ref) {
	e.t.Helper()
	e.startDeleting(r)
	e.eventually("the end of "+r.name, func() bool { return e.find(r) == nil })
}

// sendNothing makes naive.each a check of discovery alone.
func sendNothing(dynamic.ResourceInterface, *unstructured.Unstructured) error { return nil }
