package graph

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

// linkKindAndNamespace makes a node wait for the CRD or APIService that serves its kind, and for its Namespace.
func (b *builder) linkKindAndNamespace(n *Node) {
	if crd, ok := b.crds[n.ID.GroupKind()]; ok {
		n.addEdges(Established, "defines its kind", b.find(n, crd))
	}
	if service, ok := b.apiServices[n.GroupVersionKind().GroupVersion()]; ok {
		n.addEdges(Established, "serves its kind", b.find(n, service))
	}
	if n.ID.Namespace == "" {
		return
	}
	if namespace := b.find(n, manifest.NewID(manifest.Namespace, "", n.ID.Namespace)); namespace != nil {
		n.addEdges(Written, "its namespace", namespace)
	} else {
		n.OutsideNamespace = n.ID.Namespace
	}
}

// linkReferences makes a node that creates no pods wait for the objects that it refers to, and for the quotas,
// limits and default classes that apply to it. linkWorkload does the same for nodes that create pods.
func (b *builder) linkReferences(n *Node) {
	content := n.Unstructured.Object
	switch n.ID.GroupKind() {
	case manifest.RoleBinding, manifest.ClusterRoleBinding:
		n.addEdges(Written, "its role", b.find(n, roleOf(n)))
	case manifest.Secret:
		// The token controller deletes a token Secret whose ServiceAccount is missing.
		if account := n.GetAnnotations()["kubernetes.io/service-account.name"]; account != "" {
			b.linkServiceAccount(n, account)
		}
	case manifest.Claim:
		b.linkStorageClass(n, content)
		b.linkQuotasAndLimits(n)
	case manifest.Service:
		n.addEdges(Written, "a quota of its namespace", b.findAll(n, manifest.ResourceQuota, n.ID.Namespace, nil)...)
	case manifest.Ingress:
		b.linkClass(n, manifest.IngressClass, manifest.Text(content, "spec", "ingressClassName"),
			hasTrueAnnotation("ingressclass.kubernetes.io/is-default-class"))
	case manifest.APIService:
		service, workloads := b.backend(n, manifest.Map(content, "spec", "service"))
		n.addEdges(Written, "its backend", append(workloads, service)...)
	}
}

// roleOf returns the ID of the Role or ClusterRole in a binding's roleRef.
func roleOf(binding *Node) manifest.ID {
	reference := manifest.Map(binding.Unstructured.Object, "roleRef")
	if manifest.Text(reference, "kind") == manifest.Role.Kind {
		return manifest.NewID(manifest.Role, binding.ID.Namespace, manifest.Text(reference, "name"))
	}
	return manifest.NewID(manifest.ClusterRole, "", manifest.Text(reference, "name"))
}

// linkServiceAccount makes a node wait for a ServiceAccount in its namespace, whether the run writes it or not.
func (b *builder) linkServiceAccount(n *Node, name string) {
	if account := b.find(n, manifest.NewID(manifest.ServiceAccount, n.ID.Namespace, name)); account != nil {
		n.addEdges(Written, "its ServiceAccount", account)
	} else {
		n.OutsideServiceAccount = name
	}
}

func (b *builder) linkQuotasAndLimits(n *Node) {
	n.addEdges(Written, "a quota of its namespace", b.findAll(n, manifest.ResourceQuota, n.ID.Namespace, nil)...)
	n.addEdges(Written, "the limits of its namespace", b.findAll(n, manifest.LimitRange, n.ID.Namespace, nil)...)
}

// linkStorageClass makes a node wait for the StorageClass of a claim, which is the node's own object or one of its
// volumeClaimTemplates.
func (b *builder) linkStorageClass(n *Node, claim map[string]any) {
	name, named, _ := unstructured.NestedString(claim, "spec", "storageClassName")
	if !named || name != "" { // An empty storageClassName asks for no class, not for the default.
		b.linkClass(n, manifest.StorageClass, name, hasTrueAnnotation("storageclass.kubernetes.io/is-default-class"))
	}
}

// linkClass makes a node wait for the named class, such as a StorageClass or PriorityClass. With no name, the node
// waits for the default class, because admission assigns the default only if it exists at that moment. isDefault
// is nil for a kind that has no default.
func (b *builder) linkClass(n *Node, kind schema.GroupKind, name string, isDefault func(*Node) bool) {
	if name != "" {
		n.addEdges(Written, "its "+kind.Kind, b.find(n, manifest.NewID(kind, "", name)))
	} else if isDefault != nil {
		n.addEdges(Written, "the default "+kind.Kind, b.findAll(n, kind, "", isDefault)...)
	}
}

func hasTrueAnnotation(key string) func(*Node) bool {
	return func(n *Node) bool { return n.GetAnnotations()[key] == "true" }
}

// backend resolves a {namespace, name} reference to the run's Service and the workloads whose pods the Service
// selects. The Service is nil if the run does not write it.
func (b *builder) backend(from *Node, reference map[string]any) (service *Node, workloads []*Node) {
	service = b.find(from, manifest.NewID(manifest.Service, manifest.Text(reference, "namespace"), manifest.Text(reference, "name")))
	if service == nil || len(service.Selector()) == 0 {
		return service, nil
	}
	selector := labels.SelectorFromSet(service.Selector())
	for _, kind := range []schema.GroupKind{
		manifest.Deployment, manifest.DaemonSet, manifest.StatefulSet, manifest.ReplicaSet, manifest.ReplicationController, manifest.Pod,
	} {
		workloads = append(workloads, b.findAll(from, kind, service.ID.Namespace, func(n *Node) bool {
			return selector.Matches(labels.Set(n.podTemplate.Labels))
		})...)
	}
	return service, workloads
}

// Selector returns the pod selector of a Service node. It is empty for a Service that selects no pods.
func (n *Node) Selector() labels.Set {
	if manifest.Text(n.Unstructured.Object, "spec", "type") == "ExternalName" {
		return nil
	}
	selector, _, _ := unstructured.NestedStringMap(n.Unstructured.Object, "spec", "selector")
	return selector
}

// subjects lists the users and groups that a binding names. A ServiceAccount is listed under the user name that it
// authenticates as.
func subjects(binding *Node) []string {
	var names []string
	for _, subject := range manifest.Maps(binding.Unstructured.Object, "subjects") {
		name := manifest.Text(subject, "name")
		if manifest.Text(subject, "kind") == manifest.ServiceAccount.Kind {
			name = serviceAccountUser(cmp.Or(manifest.Text(subject, "namespace"), binding.ID.Namespace), name)
		}
		names = append(names, name)
	}
	return names
}

func serviceAccountUser(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}
