package graph

import (
	"slices"

	"example.com/bootstrap/internal/manifest"
)

// webhook is one admission or conversion webhook of the run.
type webhook struct {
	owner     *Node            // the webhook configuration or CRD that registers the webhook
	service   *Node            // nil if the run does not write the webhook's Service
	workloads []*Node          // the workloads behind the Service
	failsOpen bool             // failurePolicy is Ignore
	matches   func(*Node) bool // reports whether the webhook intercepts a write that a node causes
}

// linkWebhooks makes each node that a webhook intercepts wait until the webhook is registered and its backend is
// serving. Whatever the webhook itself depends on is exempt. It must run once the edges that cannot be dropped are
// in place, because a webhook's edge is the one to drop where it would close a cycle.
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
		b.inferRuntimeDeps(w)
	}
	for _, w := range webhooks {
		if !w.failsOpen && w.owner.ID.GroupKind() != manifest.CRD {
			w.preventLockout(cnis)
		}
	}
	for _, w := range webhooks {
		exempt := transitiveDeps(append(w.backend(), w.owner)...)
		for _, n := range b.nodes {
			// A chart's hook of a built-in kind never waits for the chart's own webhook, which may need that hook
			// in order to work.
			isOwnChartHook := n.Phase != "" && n.Addon == w.owner.Addon && manifest.IsBuiltIn(n.ID.GroupKind())
			if exempt[n] || isOwnChartHook || !w.matches(n) {
				continue
			}
			if w.owner.ID.GroupKind() != manifest.CRD {
				n.addEdges(Observed, "its webhook admits it", w.owner)
			}
			w.addBackendEdges(n, "backend of its webhook")
		}
	}
}

// webhooksOf returns the webhooks that a node registers: a CRD's conversion webhook, or the admission webhooks of
// a configuration.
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
		for _, config := range manifest.Maps(content, "webhooks") {
			w := &webhook{owner: n, matches: b.admissionMatcher(config), failsOpen: manifest.Text(config, "failurePolicy") == "Ignore"}
			w.service, w.workloads = b.backend(n, manifest.Map(config, "clientConfig", "service"))
			found = append(found, w)
		}
	}
	return found
}

// backend returns the webhook's workloads and its Service, which may be nil.
func (w *webhook) backend() []*Node { return append(slices.Clone(w.workloads), w.service) }

// addBackendEdges makes n wait until the webhook's workloads are written and its Service has a ready endpoint. A
// Service with no selector only has to be written, because no pods are known to be behind it.
func (w *webhook) addBackendEdges(n *Node, reason string) {
	if addon := w.owner.Addon; len(addon.PostHooks) > 0 && n.Phase == "" && !slices.Contains(n.mayNeedPostHooksOf, addon) {
		n.mayNeedPostHooksOf = append(n.mayNeedPostHooksOf, addon)
	}
	n.addEdges(Written, reason, w.workloads...)
	if w.service != nil && len(w.service.Selector()) > 0 {
		n.addEdges(Serving, reason, w.service)
	} else {
		n.addEdges(Written, reason, w.service)
	}
}

// preventLockout delays a fail-closed webhook's configuration until the backend and the CNI are up, if the webhook
// would intercept anything that they need in order to start. Every other configuration is written at once, because
// some backends become ready only when their configuration exists.
func (w *webhook) preventLockout(cnis []*Node) {
	needed := transitiveDeps(append(w.backend(), cnis...)...)
	locksOut := false
	for n := range needed {
		locksOut = locksOut || (n.Object != nil && w.matches(n))
	}
	if !locksOut {
		return
	}
	const reason = "the webhook would lock it out"
	if !transitiveDeps(w.backend()...)[w.owner] {
		w.addBackendEdges(w.owner, reason)
	}
	for _, cni := range cnis {
		if !transitiveDeps(cni)[w.owner] {
			w.owner.addEdges(Ready, reason, cni)
		}
	}
}

// inferRuntimeDeps records what a webhook's backend needs in order to become ready, beyond what its manifests
// refer to: the CRDs of its addon, and whatever produces the Secrets that its pods use.
func (b *builder) inferRuntimeDeps(w *webhook) {
	if w.service == nil {
		return
	}
	for _, n := range w.service.Addon.Nodes {
		// A controller exits if its CRDs are missing. If the Service selects no workload of the run, an operator
		// in the same addon is assumed to create the pods, so every workload of the addon counts.
		if n.ID.GroupKind() == manifest.CRD || (len(w.workloads) == 0 && n.podTemplate != nil) {
			w.service.runtimeDeps = append(w.service.runtimeDeps, n)
		}
	}
	w.service.runtimeDeps = append(w.service.runtimeDeps, w.workloads...)
	for _, workload := range w.workloads {
		for _, id := range podReferences(workload.ID.Namespace, &workload.podTemplate.Spec) {
			if id.GroupKind() == manifest.Secret && b.find(workload, id) == nil {
				workload.runtimeDeps = append(workload.runtimeDeps, b.secretProducers(workload, id, map[manifest.ID]bool{})...)
			}
		}
	}
}

// secretProducers returns the nodes that lead to the creation of a Secret that consumer uses and that the run does
// not write. They are the Certificate that names the Secret, its chain of issuers and cert-manager's Deployments
// or, with no such Certificate, the Jobs of consumer's addon in that namespace. The result may contain nil. seen
// holds the Secrets already followed, so that a loop of issuers ends.
func (b *builder) secretProducers(consumer *Node, secret manifest.ID, seen map[manifest.ID]bool) []*Node {
	if seen[secret] {
		return nil
	}
	seen[secret] = true
	certificates := b.findAll(consumer, manifest.Certificate, secret.Namespace, func(n *Node) bool {
		return manifest.Text(n.Unstructured.Object, "spec", "secretName") == secret.Name
	})
	if len(certificates) == 0 {
		return b.findAll(consumer, manifest.Job, secret.Namespace, func(n *Node) bool { return n.Addon == consumer.Addon })
	}
	certificate := certificates[0]
	producers := []*Node{certificate}
	reference := manifest.Map(certificate.Unstructured.Object, "spec", "issuerRef")
	issuerID, caNamespace := manifest.NewID(manifest.Issuer, secret.Namespace, manifest.Text(reference, "name")), secret.Namespace
	certificateCRD := b.find(consumer, b.crds[manifest.Certificate])
	if manifest.Text(reference, "kind") == manifest.ClusterIssuer.Kind {
		issuerID, caNamespace = manifest.NewID(manifest.ClusterIssuer, "", issuerID.Name), "cert-manager"
	}
	if certificateCRD != nil {
		for _, n := range certificateCRD.Addon.Nodes {
			if n.ID.GroupKind() == manifest.Deployment && n != consumer {
				producers = append(producers, n)
			}
		}
	}
	if issuer := b.find(consumer, issuerID); issuer != nil {
		producers = append(producers, issuer)
		if ca := manifest.Text(issuer.Unstructured.Object, "spec", "ca", "secretName"); ca != "" {
			caID := manifest.NewID(manifest.Secret, caNamespace, ca)
			producers = append(append(producers, b.find(consumer, caID)), b.secretProducers(consumer, caID, seen)...)
		}
	}
	return producers
}
