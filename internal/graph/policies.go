package graph

import (
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

// policyKinds maps each kind of binding to the kind of admission policy that it binds.
var policyKinds = map[string]string{
	"ValidatingAdmissionPolicyBinding": "ValidatingAdmissionPolicy",
	"MutatingAdmissionPolicyBinding":   "MutatingAdmissionPolicy",
}

func (n *Node) isPolicyBinding() bool {
	return n.ID.Group == admissionv1.GroupName && policyKinds[n.ID.Kind] != ""
}

// IsPolicyOrBinding reports whether the node is a validating or mutating admission policy, or the binding of one.
func (n *Node) IsPolicyOrBinding() bool {
	return n.isPolicyBinding() || (n.ID.Group == admissionv1.GroupName && policyKinds[n.ID.Kind+"Binding"] != "")
}

// linkPolicies orders admission policies. A bound policy denies all that it matches while its parameters are missing,
// so the order is: the parameters' CRD, the policy and its parameters, the binding, and then what the policy matches.
// The server's denial is retried, so any edge that would close a cycle can be left out.
func (b *builder) linkPolicies() {
	var bindings []*Node
	for _, n := range b.nodes {
		if n.Phase != "" || !n.IsPolicyOrBinding() {
			continue
		}
		if n.isPolicyBinding() {
			bindings = append(bindings, n)
		} else if crd, ok := b.crds[parameterKind(n)]; ok {
			n.addEdgesUnlessCyclic(Ready, "defines the kind of its parameters", b.find(n, crd))
		}
	}
	for _, binding := range bindings {
		policy := b.policyOf(binding)
		binding.addEdgesUnlessCyclic(Written, "its policy", policy)
		binding.addEdgesUnlessCyclic(Written, "its parameters", b.parametersOf(binding, policy)...)
	}
	for _, binding := range bindings {
		if policy := b.policyOf(binding); policy != nil {
			b.linkAdmitted(binding, policy)
		}
	}
}

func (n *Node) addEdgesUnlessCyclic(until Until, reason string, deps ...*Node) {
	for _, dep := range deps {
		if !transitiveDeps(dep)[n] {
			n.addEdges(until, reason, dep)
		}
	}
}

// policyOf returns the policy that a binding names, or nil if the run does not write it.
func (b *builder) policyOf(binding *Node) *Node {
	kind := schema.GroupKind{Group: admissionv1.GroupName, Kind: policyKinds[binding.ID.Kind]}
	return b.find(binding, manifest.NewID(kind, "", manifest.Text(binding.Unstructured.Object, "spec", "policyName")))
}

func parameterKind(policy *Node) schema.GroupKind {
	kind := manifest.Map(policy.Unstructured.Object, "spec", "paramKind")
	return schema.FromAPIVersionAndKind(manifest.Text(kind, "apiVersion"), manifest.Text(kind, "kind")).GroupKind()
}

// parametersOf returns the run's objects that a binding's paramRef names or selects. A paramRef with no namespace
// means that of each request, and so any.
func (b *builder) parametersOf(binding, policy *Node) []*Node {
	content := manifest.Map(binding.Unstructured.Object, "spec", "paramRef")
	if policy == nil || content == nil {
		return nil
	}
	kind, reference := parameterKind(policy), manifest.As[admissionv1.ParamRef](content)
	selector := selectorOrEverything(reference.Selector)
	return slices.DeleteFunc(slices.Clone(b.nodes), func(n *Node) bool {
		return n.ID.GroupKind() != kind || b.find(binding, n.ID) != n || !selector.Matches(labels.Set(n.GetLabels())) ||
			(reference.Name != "" && reference.Name != n.ID.Name) || (reference.Namespace != "" && reference.Namespace != n.ID.Namespace)
	})
}

// linkAdmitted makes the objects that a bound policy matches wait for it, so that they meet this run's version of it.
// Whatever the policy itself depends on is exempt, and so are hooks, which a chart may need before all else.
func (b *builder) linkAdmitted(binding, policy *Node) {
	parameters := b.parametersOf(binding, policy)
	exempt := transitiveDeps(append([]*Node{binding, policy}, parameters...)...)
	// A parameter behind a webhook waits for pods, and the manifests don't tell all that those need.
	for needed := range exempt {
		if slices.ContainsFunc(needed.Edges, func(edge Edge) bool { return edge.Until == Serving }) {
			return
		}
	}
	byPolicy := b.policyMatcher(manifest.Map(policy.Unstructured.Object, "spec", "matchConstraints"))
	byBinding := b.policyMatcher(manifest.Map(binding.Unstructured.Object, "spec", "matchResources"))
	for _, n := range b.nodes {
		if n.Phase == "" && !n.Implied && !exempt[n] && !n.IsPolicyOrBinding() && byPolicy(n) && byBinding(n) {
			n.addEdges(Observed, "its policy admits it", policy, binding)
			n.addEdges(Observed, "parameters of its policy", parameters...)
		}
	}
}

// policyMatcher is admissionMatcher for a policy's matchConstraints or a binding's matchResources. Those differ from a
// webhook only in the name of their rules, and in matching every resource if they have none.
func (b *builder) policyMatcher(match map[string]any) func(*Node) bool {
	all := []any{"*"}
	asWebhook := map[string]any{"rules": []any{map[string]any{"apiGroups": all, "operations": all, "resources": all}}}
	maps.Copy(asWebhook, match)
	if len(manifest.Maps(match, "resourceRules")) > 0 {
		asWebhook["rules"] = match["resourceRules"]
	}
	return b.admissionMatcher(asWebhook)
}
