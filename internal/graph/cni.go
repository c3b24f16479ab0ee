package graph

import (
	"slices"

	"example.com/bootstrap/internal/manifest"
)

// markCNI sets IsCNI and RunsNetwork on the addons' nodes. A CNI is a DaemonSet that is on the host's network and
// mounts the host's CNI configuration. If network.provider names an addon, only that addon is searched, and if
// none of its host-network DaemonSets has that mount, all of them count.
func markCNI(addons []*Addon) {
	hasProvider := slices.ContainsFunc(addons, func(a *Addon) bool { return a.IsProvider })
	for _, a := range addons {
		var onHostNetwork []*Node
		recognised := false
		for _, n := range a.Nodes {
			if n.ID.GroupKind() == manifest.DaemonSet && n.podTemplate.Spec.HostNetwork && (a.IsProvider || !hasProvider) {
				n.IsCNI = manifest.ConfiguresCNI(&n.podTemplate.Spec)
				onHostNetwork, recognised = append(onHostNetwork, n), recognised || n.IsCNI
			}
		}
		for _, n := range onHostNetwork {
			n.IsCNI = n.IsCNI || (a.IsProvider && !recognised)
		}
		for _, n := range a.Nodes {
			n.RunsNetwork = n.IsCNI || (a.IsProvider && len(onHostNetwork) == 0 && n.ID.GroupKind() == manifest.Deployment)
		}
	}
}

// linkCNI makes every workload that is not on the host's network wait until the run's CNI has a ready pod.
func (b *builder) linkCNI() {
	markCNI(slices.Concat(b.graph.Addons, b.graph.Others))
	for _, cni := range b.nodes {
		if !cni.IsCNI {
			continue
		}
		// A CNI that network.provider does not name may be a secondary one, such as Multus, that itself depends on
		// ordinary pods. The nodes that it depends on must not wait for it.
		var needed map[*Node]bool
		if !cni.Addon.IsProvider {
			needed = transitiveDeps(cni)
		}
		for _, n := range b.nodes {
			if n.podTemplate != nil && !n.podTemplate.Spec.HostNetwork && !needed[n] {
				n.addEdges(Serving, "brings the pod network", cni)
			}
		}
	}
}
