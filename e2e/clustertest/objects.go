package clustertest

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

// Applier applies objects as kubectl does: in the order given, with the kinds that discovery listed when it was made.
type Applier struct {
	env     *Env
	client  *dynamic.DynamicClient
	mapper  meta.RESTMapper
	manager string
}

// NewApplier reads discovery, and returns an Applier that writes as the given field manager.
func (e *Env) NewApplier(config *rest.Config, manager string) *Applier {
	e.T.Helper()
	groups, err := restmapper.GetAPIGroupResourcesWithContext(e.T.Context(), discovery.NewDiscoveryClientForConfigOrDie(config))
	Must(e.T, err)
	return &Applier{e, dynamic.NewForConfigOrDie(config), restmapper.NewDiscoveryRESTMapper(groups), manager}
}

// Each parses each document and passes it to send, until one fails. The default namespace is $N.
func (a *Applier) Each(documents []string, send func(dynamic.ResourceInterface, *unstructured.Unstructured) error) error {
	for _, document := range documents {
		object := &unstructured.Unstructured{}
		Must(a.env.T, yaml.Unmarshal([]byte(a.env.Expand(document)), object))
		kind := object.GroupVersionKind()
		mapping, err := a.mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return err
		}
		if mapping.Scope == meta.RESTScopeNamespace && object.GetNamespace() == "" {
			object.SetNamespace(a.env.Name)
		}
		if err := send(a.client.Resource(mapping.Resource).Namespace(object.GetNamespace()), object); err != nil {
			return err
		}
	}
	return nil
}

// Apply makes a forced server-side apply of each document.
func (a *Applier) Apply(documents ...string) error {
	return a.Each(documents, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		_, err := client.Apply(a.env.T.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: a.manager, Force: true})
		return err
	})
}

// ExpectError checks that Apply fails for the reason given, which shows that a race that the product survives is real.
func (a *Applier) ExpectError(reason string, documents ...string) {
	a.env.T.Helper()
	if err := a.Apply(documents...); err == nil || !strings.Contains(err.Error(), reason) {
		a.env.T.Fatalf("a naive apply gave %v, want an error with %q", err, reason)
	}
}

// Create creates objects as the field manager "someone". The default namespace is $N.
func (e *Env) Create(documents ...string) {
	e.T.Helper()
	e.CreateAs("someone", documents...)
}

// CreateAs creates objects as the given field manager, and waits for a kind or namespace that is not there yet.
func (e *Env) CreateAs(manager string, documents ...string) {
	e.T.Helper()
	a := e.NewApplier(e.Cluster.Config, manager)
	for _, document := range documents {
		e.Eventually("the creation of "+document, func() bool {
			err := a.Each([]string{document}, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
				_, err := client.Create(e.T.Context(), object, metav1.CreateOptions{FieldManager: manager})
				return err
			})
			if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
				a = e.NewApplier(e.Cluster.Config, manager)
				return false
			}
			Must(e.T, err)
			return true
		})
	}
}

// Ref addresses an object. Resource is GROUP/VERSION/RESOURCE.
type Ref struct{ Resource, Namespace, Name string }

// InNamespace addresses an object in the namespace $N.
func InNamespace(resource, name string) Ref { return Ref{resource, "$N", name} }

// InCluster addresses a cluster-scoped object.
func InCluster(resource, name string) Ref { return Ref{resource, "", name} }

// Resources, in the form that Ref takes.
const (
	Namespaces      = "/v1/namespaces"
	ConfigMaps      = "/v1/configmaps"
	Secrets         = "/v1/secrets"
	Services        = "/v1/services"
	Pods            = "/v1/pods"
	Claims          = "/v1/persistentvolumeclaims"
	ServiceAccounts = "/v1/serviceaccounts"
	Deployments     = "apps/v1/deployments"
	DaemonSets      = "apps/v1/daemonsets"
	Jobs            = "batch/v1/jobs"
	Roles           = "rbac.authorization.k8s.io/v1/roles"
	RoleBindings    = "rbac.authorization.k8s.io/v1/rolebindings"
	ClusterRoles    = "rbac.authorization.k8s.io/v1/clusterroles"
	CRDs            = "apiextensions.k8s.io/v1/customresourcedefinitions"
	WebhookConfigs  = "admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
	Leases          = "coordination.k8s.io/v1/leases"
	Widgets         = "$N.test/v1/widgets"
)

// Client returns a client for the reference's resource and namespace.
func (e *Env) Client(r Ref) dynamic.ResourceInterface {
	parts := strings.Split(e.Expand(r.Resource), "/")
	return e.Dynamic.Resource(schema.GroupVersionResource{Group: parts[0], Version: parts[1], Resource: parts[2]}).Namespace(e.Expand(r.Namespace))
}

// Find returns an object, or nil if it doesn't exist.
func (e *Env) Find(r Ref) *unstructured.Unstructured {
	e.T.Helper()
	object, err := e.Client(r).Get(e.T.Context(), e.Expand(r.Name), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	Must(e.T, err)
	return object
}

// Get returns an object, and fails the test if it is absent or being deleted.
func (e *Env) Get(r Ref) *unstructured.Unstructured {
	e.T.Helper()
	object := e.Find(r)
	if object == nil || object.GetDeletionTimestamp() != nil {
		e.T.Fatalf("%s is gone", e.Expand(fmt.Sprint(r)))
	}
	return object
}

// ExpectGone checks that none of the objects exists.
func (e *Env) ExpectGone(refs ...Ref) {
	e.T.Helper()
	for _, r := range refs {
		if e.Find(r) != nil {
			e.T.Fatalf("%s exists", e.Expand(fmt.Sprint(r)))
		}
	}
}

// ExpectField compares a field, as fmt prints it. An absent field is <nil>.
func (e *Env) ExpectField(r Ref, want string, path ...string) {
	e.T.Helper()
	value, _, _ := unstructured.NestedFieldNoCopy(e.Get(r).Object, path...)
	if got := fmt.Sprint(value); got != e.Expand(want) {
		e.T.Fatalf("%v of %s is %s, want %s", path, r.Name, got, e.Expand(want))
	}
}

// Patch merges YAML into an object, as the given field manager.
func (e *Env) Patch(manager string, r Ref, change string, subresource ...string) {
	e.T.Helper()
	data, err := yaml.YAMLToJSON([]byte(e.Expand(change)))
	Must(e.T, err)
	_, err = e.Client(r).Patch(e.T.Context(), e.Expand(r.Name), types.MergePatchType, data, metav1.PatchOptions{FieldManager: manager}, subresource...)
	Must(e.T, err)
}

// StartDeleting deletes an object, and does not wait for its finalizers.
func (e *Env) StartDeleting(r Ref) {
	e.T.Helper()
	Must(e.T, e.Client(r).Delete(e.T.Context(), e.Expand(r.Name), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// Delete deletes an object, and waits until it is gone.
func (e *Env) Delete(r Ref) {
	e.T.Helper()
	e.StartDeleting(r)
	e.Eventually("the end of "+r.Name, func() bool { return e.Find(r) == nil })
}

var (
	// TheLease addresses the Lease of the config named $N.
	TheLease = Ref{Leases, "kube-system", "bootstrap.$N"}
	// TheWidgetCRD addresses the object of WidgetCRD.
	TheWidgetCRD = InCluster(CRDs, "widgets.$N.test")
)
