package graph

import (
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/bootstrap/internal/manifest"
)

// request is a write that admission will see.
type request struct {
	group, resource string
	labels          labels.Set
}

// requests lists the writes that a node causes: its own, and those of controllers on its behalf.
func (b *builder) requests(n *Node) []request {
	kind := n.ID.GroupKind()
	own := request{kind.Group, b.kind(kind).Resource, n.GetLabels()}
	switch {
	case kind == manifest.Service:
		return []request{own, {"", "endpoints", own.labels}, {"discovery.k8s.io", "endpointslices", own.labels}}
	case kind == manifest.Deployment:
		return []request{own, {"apps", "replicasets", n.pod.Labels}, {"", "pods", n.pod.Labels}}
	case n.pod != nil:
		return []request{own, {"", "pods", n.pod.Labels}}
	}
	return []request{own}
}

// admissionMatcher tells which nodes a webhook intercepts. It errs towards a match,
// which costs only a wait: API versions and matchConditions are not looked at.
func (b *builder) admissionMatcher(content map[string]any) func(*Node) bool {
	hook := manifest.As[admissionv1.ValidatingWebhook](content) // A mutating one has the same selectors.
	namespaces, objects := asSelector(hook.NamespaceSelector), asSelector(hook.ObjectSelector)
	return func(n *Node) bool {
		// The server never shows webhook configurations to webhooks.
		if manifest.IsWebhookConfiguration(n.ID.GroupKind()) {
			return false
		}
		namespace := n.ID.Namespace
		if n.ID.GroupKind() == manifest.Namespace {
			namespace = n.ID.Name
		}
		intercepted := slices.ContainsFunc(b.requests(n), func(r request) bool {
			return objects.Matches(r.labels) && slices.ContainsFunc(hook.Rules, func(rule admissionv1.RuleWithOperations) bool {
				return ruleMatches(rule, r, n.ID.Namespace != "")
			})
		})
		return intercepted && (namespace == "" || namespaces.Matches(b.namespaceLabels(n, namespace)))
	}
}

func ruleMatches(rule admissionv1.RuleWithOperations, r request, namespaced bool) bool {
	if rule.Scope != nil && *rule.Scope != admissionv1.AllScopes && (*rule.Scope == admissionv1.NamespacedScope) != namespaced {
		return false
	}
	writes := slices.ContainsFunc(rule.Operations, func(op admissionv1.OperationType) bool {
		return op == admissionv1.OperationAll || op == admissionv1.Create || op == admissionv1.Update
	})
	return writes && (slices.Contains(rule.APIGroups, "*") || slices.Contains(rule.APIGroups, r.group)) &&
		slices.ContainsFunc(rule.Resources, func(pattern string) bool {
			resource := strings.TrimSuffix(pattern, "/*")
			return resource == "*" || resource == r.resource
		})
}

func asSelector(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if selector == nil || err != nil {
		return labels.Everything()
	}
	return parsed
}

// namespaceLabels gives the labels that a namespace will have once the run has written it.
func (b *builder) namespaceLabels(from *Node, name string) labels.Set {
	set := labels.Set{corev1.LabelMetadataName: name}
	maps.Copy(set, b.discovery.NamespaceLabels[name])
	if declared := b.find(from, manifest.NewID(manifest.Namespace, "", name)); declared != nil {
		maps.Copy(set, declared.GetLabels())
	}
	return set
}
