package graph

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

// linkToAPI orders a node after what gives it an address: its kind and its namespace.
func (b *builder) linkToAPI(n *Node) {
	if crd, ok := b.definitions[n.ID.GroupKind()]; ok {
		n.after(Established, "defines its kind", b.find(n, crd))
	}
	if service, ok := b.aggregated[n.GroupVersionKind().GroupVersion()]; ok {
		n.after(Established, "serves its kind", b.find(n, service))
	}
	if n.ID.Namespace == "" {
		return
	}
	if namespace := b.find(n, manifest.NewID(manifest.Namespace, "", n.ID.Namespace)); namespace != nil {
		n.after(Written, "its namespace", namespace)
	} else {
		n.OutsideNamespace = n.ID.Namespace
	}
}

// linkToReferences orders the objects that make no pods after those that they name.
func (b *builder) linkToReferences(n *Node) {
	content := n.Unstructured.Object
	switch n.ID.GroupKind() {
	case manifest.RoleBinding, manifest.ClusterRoleBinding:
		n.after(Written, "its role", b.find(n, roleOf(n)))
	case manifest.Secret:
		// The token controller deletes a token whose account is missing.
		if account := n.GetAnnotations()["kubernetes.io/service-account.name"]; account != "" {
			b.linkServiceAccount(n, account)
		}
	case manifest.Claim:
		b.linkStorageClass(n, content)
		b.linkLimits(n)
	case manifest.Service:
		n.after(Written, "a quota of its namespace", b.all(n, manifest.ResourceQuota, n.ID.Namespace, nil)...)
	case manifest.Ingress:
		b.linkClass(n, manifest.IngressClass, manifest.Text(content, "spec", "ingressClassName"),
			annotated("ingressclass.kubernetes.io/is-default-class"))
	case manifest.APIService:
		service, workloads := b.backend(n, manifest.Map(content, "spec", "service"))
		n.after(Written, "its backend", append(workloads, service)...)
	}
}

func roleOf(binding *Node) manifest.ID {
	reference := manifest.Map(binding.Unstructured.Object, "roleRef")
	if manifest.Text(reference, "kind") == manifest.Role.Kind {
		return manifest.NewID(manifest.Role, binding.ID.Namespace, manifest.Text(reference, "name"))
	}
	return manifest.NewID(manifest.ClusterRole, "", manifest.Text(reference, "name"))
}

func (b *builder) linkServiceAccount(n *Node, name string) {
	if account := b.find(n, manifest.NewID(manifest.ServiceAccount, n.ID.Namespace, name)); account != nil {
		n.after(Written, "its ServiceAccount", account)
	} else {
		n.OutsideServiceAccount = name
	}
}

func (b *builder) linkLimits(n *Node) {
	n.after(Written, "a quota of its namespace", b.all(n, manifest.ResourceQuota, n.ID.Namespace, nil)...)
	n.after(Written, "the limits of its namespace", b.all(n, manifest.LimitRange, n.ID.Namespace, nil)...)
}

func (b *builder) linkStorageClass(n *Node, claim map[string]any) {
	name, named, _ := unstructured.NestedString(claim, "spec", "storageClassName")
	if !named || name != "" { // An empty name asks for no class at all.
		b.linkClass(n, manifest.StorageClass, name, annotated("storageclass.kubernetes.io/is-default-class"))
	}
}

// linkClass orders a node after the class that it names. Admission gives one that names none the default.
func (b *builder) linkClass(n *Node, kind schema.GroupKind, name string, isDefault func(*Node) bool) {
	if name != "" {
		n.after(Written, "its "+kind.Kind, b.find(n, manifest.NewID(kind, "", name)))
	} else if isDefault != nil {
		n.after(Written, "the default "+kind.Kind, b.all(n, kind, "", isDefault)...)
	}
}

func annotated(key string) func(*Node) bool {
	return func(n *Node) bool { return n.GetAnnotations()[key] == "true" }
}

// backend resolves a reference to a Service to that Service and the workloads that it selects.
func (b *builder) backend(from *Node, reference map[string]any) (service *Node, workloads []*Node) {
	service = b.find(from, manifest.NewID(manifest.Service, manifest.Text(reference, "namespace"), manifest.Text(reference, "name")))
	if service == nil || len(service.Selector()) == 0 {
		return service, nil
	}
	selector := labels.SelectorFromSet(service.Selector())
	for _, kind := range []schema.GroupKind{
		manifest.Deployment, manifest.DaemonSet, manifest.StatefulSet, manifest.ReplicaSet, manifest.ReplicationController, manifest.Pod,
	} {
		workloads = append(workloads, b.all(from, kind, service.ID.Namespace, func(n *Node) bool {
			return selector.Matches(labels.Set(n.pod.Labels))
		})...)
	}
	return service, workloads
}

// Selector gives the labels of the pods behind a Service, or none if it selects no pods.
func (n *Node) Selector() labels.Set {
	if manifest.Text(n.Unstructured.Object, "spec", "type") == "ExternalName" {
		return nil
	}
	selector, _, _ := unstructured.NestedStringMap(n.Unstructured.Object, "spec", "selector")
	return selector
}

// subjects lists whom a binding names, with accounts under the user names that they authenticate as.
func subjects(binding *Node) []string {
	var names []string
	for _, subject := range manifest.Maps(binding.Unstructured.Object, "subjects") {
		name := manifest.Text(subject, "name")
		if manifest.Text(subject, "kind") == manifest.ServiceAccount.Kind {
			name = accountUser(cmp.Or(manifest.Text(subject, "namespace"), binding.ID.Namespace), name)
		}
		names = append(names, name)
	}
	return names
}

func accountUser(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}
