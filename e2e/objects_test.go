package e2e

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"example.com/bootstrap/e2e/clustertest"
)

// ref is no alias, because go vet allows a literal without field names only for a type of this package.
type ref clustertest.Ref

func inNamespace(resource, name string) ref { return ref(clustertest.InNamespace(resource, name)) }
func inCluster(resource, name string) ref   { return ref(clustertest.InCluster(resource, name)) }

const (
	namespaces      = clustertest.Namespaces
	configMaps      = clustertest.ConfigMaps
	secrets         = clustertest.Secrets
	services        = clustertest.Services
	pods            = clustertest.Pods
	claims          = clustertest.Claims
	serviceAccounts = clustertest.ServiceAccounts
	deployments     = clustertest.Deployments
	daemonSets      = clustertest.DaemonSets
	jobs            = clustertest.Jobs
	roles           = clustertest.Roles
	roleBindings    = clustertest.RoleBindings
	clusterRoles    = clustertest.ClusterRoles
	crds            = clustertest.CRDs
	webhookConfigs  = clustertest.WebhookConfigs
	leases          = clustertest.Leases
	widgets         = clustertest.Widgets
)

func (e *env) client(r ref) dynamic.ResourceInterface { return e.base().Client(clustertest.Ref(r)) }

func (e *env) create(documents ...string) {
	e.t.Helper()
	e.base().Create(documents...)
}

func (e *env) createAs(manager string, documents ...string) {
	e.t.Helper()
	e.base().CreateAs(manager, documents...)
}

func (e *env) find(r ref) *unstructured.Unstructured {
	e.t.Helper()
	return e.base().Find(clustertest.Ref(r))
}

func (e *env) get(r ref) *unstructured.Unstructured {
	e.t.Helper()
	return e.base().Get(clustertest.Ref(r))
}

func (e *env) expectGone(refs ...ref) {
	e.t.Helper()
	for _, r := range refs {
		e.base().ExpectGone(clustertest.Ref(r))
	}
}

func (e *env) expectField(r ref, want string, path ...string) {
	e.t.Helper()
	e.base().ExpectField(clustertest.Ref(r), want, path...)
}

func (e *env) patch(manager string, r ref, change string, subresource ...string) {
	e.t.Helper()
	e.base().Patch(manager, clustertest.Ref(r), change, subresource...)
}

func (e *env) delete(r ref) {
	e.t.Helper()
	e.base().Delete(clustertest.Ref(r))
}
