package work

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/installer"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

// desiredOf gathers what the config, the flags and the record ask of one node's object.
func desiredOf(g *graph.Graph, n *graph.Node, recorded record.Entry, flags Flags) *plan.Desired {
	d := payload.PrepareNode(n, n.Object)
	d.Implied, d.Recreate, d.Adopt, d.RevertEdits = n.Implied, n.Recreate, flags.Adopt || n.Addon.Adopt, flags.RevertEdits
	d.Generated, d.Prunes = n.Generated, !flags.NoPrune && len(g.Unread) == 0
	d.CreateOnly, d.FromRevision = d.CreateOnly || n.Held != "", n.Addon.Stored != nil
	d.FromCRDFolder = n.Origin == manifest.ChartCRD
	d.FromChart = n.IsTemplated() || d.FromCRDFolder
	d.DeclaredElsewhere = n.Implied && (len(g.Unread) > 0 || slices.ContainsFunc(g.Others, func(other *graph.Addon) bool {
		return slices.ContainsFunc(other.Nodes, func(twin *graph.Node) bool { return twin.ID == n.ID && !twin.Implied })
	}))
	if d.RecordedBundles = recorded.Bundles; !recorded.Shared {
		d.OwnUID = recorded.UID
	}
	// An entry with no evidence doesn't say what the server filled in. Under an unchanged manifest, that is the likely source of any such value.
	d.Filled, d.AllFilled = strings.Fields(recorded.Filled), recorded.Evidence == "" && recorded.Hash == d.Hash
	return d
}

// releaseOf gives the Helm release that a node's object is part of, or is to be handed over to. As in Helm, crds/ is no part of
// a stored release. Nor is an object that several addons have, which `helm uninstall` of one would take from the others.
func releaseOf(n *graph.Node, repeated sets.Set[manifest.ID]) installer.Release {
	release := n.Addon.Release
	isHandedOver := n.Addon.Handover && (n.IsTemplated() || n.Origin == manifest.ChartCRD)
	if release == nil || repeated.Has(n.ID) || (!isHandedOver && (!release.Stored || !n.IsTemplated())) {
		return installer.Release{}
	}
	return installer.Release{Name: release.Name, Namespace: n.Addon.Namespace}
}

// repeatedObjects lists the objects that more than one addon declares.
func repeatedObjects(g *graph.Graph) sets.Set[manifest.ID] {
	seen, repeated := sets.New[manifest.ID](), sets.New[manifest.ID]()
	for _, addon := range slices.Concat(g.Addons, g.Others) {
		for _, n := range addon.Nodes {
			if !n.Implied && seen.Has(n.ID) {
				repeated.Insert(n.ID)
			} else if !n.Implied {
				seen.Insert(n.ID)
			}
		}
	}
	return repeated
}

// scaleTargets lists, without their groups, the workloads that the config's autoscalers target. KEDA's name theirs as Kubernetes' own do.
func scaleTargets(g *graph.Graph) sets.Set[manifest.ID] {
	targets := sets.New[manifest.ID]()
	for _, addon := range slices.Concat(g.Addons, g.Others) {
		for _, n := range addon.Nodes {
			if ref := manifest.Map(n.Unstructured.Object, "spec", "scaleTargetRef"); ref != nil {
				targets.Insert(manifest.ID{Kind: cmp.Or(manifest.Text(ref, "kind"), manifest.Deployment.Kind), Namespace: n.ID.Namespace, Name: manifest.Text(ref, "name")})
			}
		}
	}
	return targets
}

// addonHash hashes an addon's manifests. It leaves out implied Namespaces, which depend on
// the addons that are chosen, and `create_only` objects, which may hold random values.
func addonHash(objects []*apply.Object) string {
	var hashes []byte
	for _, o := range objects {
		if !o.Desired.Implied && !o.Node.CreateOnly {
			hashes = append(hashes, o.Desired.Hash...)
		}
	}
	return payload.Digest(hashes)
}
