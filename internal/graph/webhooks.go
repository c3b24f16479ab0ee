package graph

import (
	"slices"

	"example.com/bootstrap/internal/manifest"
)

// webhook is one admission or conversion webhook of the run.
type webhook struct {
	owner     *Node // its configuration or CRD
	service   *Node // nil when the run doesn't bring it
	workloads []*Node
	failsOpen bool
	matches   func(*Node) bool
}

// linkWebhooks comes last, because its edges are the ones to drop where they would close a cycle.
func (b *builder) linkWebhooks() {
	var webhooks []*webhook
	var cnis []*Node
	for _, n := range b.nodes {
		if n.Phase == "" {
			webhooks = append(webhooks, b.webhooksOf(n)...)
		}
		if n.IsCNI {
			cnis = append(cnis, n)
		}
	}
	for _, w := range webhooks {
		b.inferRuntimeNeeds(w)
	}
	for _, w := range webhooks {
		if !w.failsOpen && w.owner.ID.GroupKind() != manifest.CRD {
			w.deferUntilServing(cnis)
		}
	}
	for _, w := range webhooks {
		exempt := reach(append(w.backend(), w.owner)...)
		for _, n := range b.nodes {
			// A chart's own hooks may be what its webhook is waiting for.
			ownHook := n.Phase != "" && n.Addon == w.owner.Addon && manifest.IsBuiltIn(n.ID.GroupKind())
			if exempt[n] || ownHook || !w.matches(n) {
				continue
			}
			if w.owner.ID.GroupKind() != manifest.CRD {
				n.after(Observed, "its webhook admits it", w.owner)
			}
			w.holdUntilServing(n, "backend of its webhook")
		}
	}
}

func (b *builder) webhooksOf(n *Node) []*webhook {
	content := n.Unstructured.Object
	var found []*webhook
	if n.ID.GroupKind() == manifest.CRD && manifest.Text(content, "spec", "conversion", "strategy") == "Webhook" {
		kind := manifest.DefinedKind(content)
		w := &webhook{owner: n, matches: func(other *Node) bool { return other.ID.GroupKind() == kind }}
		w.service, w.workloads = b.backend(n, manifest.Map(content, "spec", "conversion", "webhook", "clientConfig", "service"))
		found = append(found, w)
	}
	if manifest.IsWebhookConfiguration(n.ID.GroupKind()) {
		for _, hook := range manifest.Maps(content, "webhooks") {
			w := &webhook{owner: n, matches: b.admissionMatcher(hook), failsOpen: manifest.Text(hook, "failurePolicy") == "Ignore"}
			w.service, w.workloads = b.backend(n, manifest.Map(hook, "clientConfig", "service"))
			found = append(found, w)
		}
	}
	return found
}

func (w *webhook) backend() []*Node { return append(slices.Clone(w.workloads), w.service) }

func (w *webhook) holdUntilServing(n *Node, reason string) {
	n.awaitsPostHooks = n.awaitsPostHooks || (len(w.owner.Addon.PostHooks) > 0 && n.Phase == "")
	n.after(Written, reason, w.workloads...)
	if w.service != nil && len(w.service.Selector()) > 0 {
		n.after(Serving, reason, w.service)
	} else {
		n.after(Written, reason, w.service)
	}
}

// deferUntilServing holds back a configuration that would lock out its own backend or the CNI.
// Any other is written at once, since some backends turn ready only when it exists.
func (w *webhook) deferUntilServing(cnis []*Node) {
	needed := reach(append(w.backend(), cnis...)...)
	locksOut := false
	for n := range needed {
		locksOut = locksOut || (n.Object != nil && w.matches(n))
	}
	if !locksOut {
		return
	}
	const reason = "the webhook would lock it out"
	if !reach(w.backend()...)[w.owner] {
		w.holdUntilServing(w.owner, reason)
	}
	for _, cni := range cnis {
		if !reach(cni)[w.owner] {
			w.owner.after(Ready, reason, cni)
		}
	}
}

// inferRuntimeNeeds notes what a backend needs in order to turn ready, beyond what its manifest names.
func (b *builder) inferRuntimeNeeds(w *webhook) {
	if w.service == nil {
		return
	}
	for _, n := range w.service.Addon.Nodes {
		// A controller exits without its CRDs. With no workload of its own, an operator beside it makes the pods.
		if n.ID.GroupKind() == manifest.CRD || (len(w.workloads) == 0 && n.pod != nil) {
			w.service.readyAfter = append(w.service.readyAfter, n)
		}
	}
	w.service.readyAfter = append(w.service.readyAfter, w.workloads...)
	for _, workload := range w.workloads {
		for _, id := range mounts(workload.ID.Namespace, &workload.pod.Spec) {
			if id.GroupKind() == manifest.Secret && b.find(workload, id) == nil {
				workload.readyAfter = append(workload.readyAfter, b.makersOf(workload, id, map[manifest.ID]bool{})...)
			}
		}
	}
}

// makersOf finds what creates a Secret that the run doesn't bring: a Certificate
// with its issuers and cert-manager itself, or else the Jobs of the same addon.
func (b *builder) makersOf(user *Node, secret manifest.ID, seen map[manifest.ID]bool) []*Node {
	if seen[secret] {
		return nil
	}
	seen[secret] = true
	certificates := b.all(user, manifest.Certificate, secret.Namespace, func(n *Node) bool {
		return manifest.Text(n.Unstructured.Object, "spec", "secretName") == secret.Name
	})
	if len(certificates) == 0 {
		return b.all(user, manifest.Job, secret.Namespace, func(n *Node) bool { return n.Addon == user.Addon })
	}
	certificate := certificates[0]
	makers := []*Node{certificate}
	reference := manifest.Map(certificate.Unstructured.Object, "spec", "issuerRef")
	issuerID, issuerSecrets := manifest.NewID(manifest.Issuer, secret.Namespace, manifest.Text(reference, "name")), secret.Namespace
	operator := b.find(user, b.definitions[manifest.Certificate])
	if manifest.Text(reference, "kind") == manifest.ClusterIssuer.Kind {
		issuerID, issuerSecrets = manifest.NewID(manifest.ClusterIssuer, "", issuerID.Name), "cert-manager"
	}
	if operator != nil {
		for _, n := range operator.Addon.Nodes {
			if n.ID.GroupKind() == manifest.Deployment && n != user {
				makers = append(makers, n)
			}
		}
	}
	if issuer := b.find(user, issuerID); issuer != nil {
		makers = append(makers, issuer)
		if ca := manifest.Text(issuer.Unstructured.Object, "spec", "ca", "secretName"); ca != "" {
			caID := manifest.NewID(manifest.Secret, issuerSecrets, ca)
			makers = append(append(makers, b.find(user, caID)), b.makersOf(user, caID, seen)...)
		}
	}
	return makers
}
