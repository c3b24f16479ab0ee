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

// admissionRequest describes a write as a webhook's rules and object selector see it.
type admissionRequest struct {
	group, resource string
	labels          labels.Set
}

// admissionRequests lists the writes that a node causes: the write of its own object, and the writes that
// controllers make for it, such as a Deployment's ReplicaSets and pods.
func (b *builder) admissionRequests(n *Node) []admissionRequest {
	kind := n.ID.GroupKind()
	own := admissionRequest{kind.Group, b.kindInfo(kind).Resource, n.GetLabels()}
	switch {
	case kind == manifest.Service:
		return []admissionRequest{own, {"", "endpoints", own.labels}, {"discovery.k8s.io", "endpointslices", own.labels}}
	case kind == manifest.Deployment:
		return []admissionRequest{own, {"apps", "replicasets", n.podTemplate.Labels}, {"", "pods", n.podTemplate.Labels}}
	case n.podTemplate != nil:
		return []admissionRequest{own, {"", "pods", n.podTemplate.Labels}}
	}
	return []admissionRequest{own}
}

// admissionMatcher returns a function that reports whether the webhook, given as an entry of a configuration's
// `webhooks`, intercepts a write that a node causes. It ignores API versions and matchConditions, because a false
// match only costs a wait.
func (b *builder) admissionMatcher(content map[string]any) func(*Node) bool {
	// A mutating webhook has the same rules and selectors as a validating one, so one type reads both.
	config := manifest.As[admissionv1.ValidatingWebhook](content)
	namespaces, objects := selectorOrEverything(config.NamespaceSelector), selectorOrEverything(config.ObjectSelector)
	return func(n *Node) bool {
		// The API server never sends webhook configurations to webhooks.
		if manifest.IsWebhookConfiguration(n.ID.GroupKind()) {
			return false
		}
		namespace := n.ID.Namespace
		if n.ID.GroupKind() == manifest.Namespace {
			namespace = n.ID.Name
		}
		intercepted := slices.ContainsFunc(b.admissionRequests(n), func(r admissionRequest) bool {
			return objects.Matches(r.labels) && slices.ContainsFunc(config.Rules, func(rule admissionv1.RuleWithOperations) bool {
				return ruleMatches(rule, r, n.ID.Namespace != "")
			})
		})
		return intercepted && (namespace == "" || namespaces.Matches(b.namespaceLabels(n, namespace)))
	}
}

// ruleMatches reports whether a webhook's rule covers creating or updating the request's resource.
func ruleMatches(rule admissionv1.RuleWithOperations, r admissionRequest, namespaced bool) bool {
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

// selectorOrEverything converts a webhook's selector. One that is absent or invalid matches everything.
func selectorOrEverything(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if selector == nil || err != nil {
		return labels.Everything()
	}
	return parsed
}

// namespaceLabels returns the labels that a namespace will have once the run has written it.
func (b *builder) namespaceLabels(from *Node, name string) labels.Set {
	set := labels.Set{corev1.LabelMetadataName: name}
	maps.Copy(set, b.discovery.NamespaceLabels[name])
	if declared := b.find(from, manifest.NewID(manifest.Namespace, "", name)); declared != nil {
		maps.Copy(set, declared.GetLabels())
	}
	return set
}
