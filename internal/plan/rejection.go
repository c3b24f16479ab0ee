package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

// Rejection is the class of the server's reason for rejecting a dry run.
type Rejection int

// The classes.
const (
	Invalid            Rejection = iota // the manifest doesn't fit its kind
	Unchangeable                        // it changes an immutable field
	Allocated                           // another Service has the port or address
	Denied                              // by a webhook, a policy, a quota, a LimitRange or pod security
	DeniedByParameters                  // by a policy whose binding names parameters
)

// Outlook is what a dry run's rejection means for the run.
type Outlook int

// The outlooks.
const (
	// MayBeCured says that something which the run writes before the object may change the server's answer.
	MayBeCured Outlook = iota
	// FailsThisRun says that the write will be rejected too, but that other writes of its addon may let the next run through.
	FailsThisRun
	// Final says that nothing in the config can cure it, so the addon should not start on its writes.
	Final
)

// Writes is what a run is about to change.
type Writes struct {
	Nodes sets.Set[*graph.Node]
	// AfterHooks are the nodes that are written only after hooks, which may do anything.
	AfterHooks sets.Set[*graph.Node]
}

// JudgeRejection says whether the real write of a node will meet the rejection that its dry run met.
func JudgeRejection(rejection Rejection, n *graph.Node, writes Writes) Outlook {
	isCustom := !manifest.IsBuiltIn(n.ID.GroupKind())
	waitsFor := func(matches func(*graph.Node) bool) bool {
		return slices.ContainsFunc(n.Edges, func(edge graph.Edge) bool { return writes.Nodes.Has(edge.To) && matches(edge.To) })
	}
	addonWrites := func(matches func(*graph.Node) bool) bool {
		return slices.ContainsFunc(n.Addon.Nodes, func(other *graph.Node) bool { return other != n && writes.Nodes.Has(other) && matches(other) })
	}
	anything := func(*graph.Node) bool { return true }
	// A hook or an addon that it needs may install a newer CRD. Neither changes what a built-in kind accepts.
	followsOthers := writes.AfterHooks.Has(n) || slices.ContainsFunc(n.Addon.Requires, func(needed *graph.Addon) bool { return writes.Nodes.HasAny(needed.Nodes...) })
	isDenial := rejection == Denied || rejection == DeniedByParameters
	switch {
	case waitsFor(isMutator), isCustom && (followsOthers || waitsFor(isDefinition)):
		return MayBeCured
	case rejection != Invalid && writes.AfterHooks.Has(n), isDenial && (followsOthers || waitsFor(func(other *graph.Node) bool { return !other.Implied && !other.IsCNI })):
		return MayBeCured
	// An operator may bring its own CRDs up to date when it starts.
	case rejection == Invalid && isCustom && !slices.ContainsFunc(n.Edges, func(edge graph.Edge) bool { return isDefinition(edge.To) }) &&
		addonWrites(func(other *graph.Node) bool { return manifest.MakesPods(other.ID.GroupKind()) }):
		return FailsThisRun
	case rejection == Allocated && addonWrites(func(other *graph.Node) bool { return other.ID.GroupKind() == manifest.Service }):
		return FailsThisRun
	// A policy engine keeps its rules and their exceptions in custom objects.
	case rejection == DeniedByParameters && addonWrites(anything),
		isDenial && addonWrites(func(other *graph.Node) bool { return isAdmission(other) || !manifest.IsBuiltIn(other.ID.GroupKind()) }):
		return FailsThisRun
	}
	return Final
}

// ChangesChecks reports whether the run first changes something by which the server checks a node, so that a dry run that passes is no proof.
func (w Writes) ChangesChecks(n *graph.Node) bool {
	return slices.ContainsFunc(n.Edges, func(edge graph.Edge) bool {
		return w.Nodes.Has(edge.To) && (isAdmission(edge.To) || isDefinition(edge.To))
	})
}

func isDefinition(n *graph.Node) bool {
	return n.ID.GroupKind() == manifest.CRD || n.ID.GroupKind() == manifest.APIService
}

func isAdmission(n *graph.Node) bool {
	kind := n.ID.GroupKind()
	return kind.Group == manifest.ValidatingWebhooks.Group || kind == manifest.ResourceQuota || kind == manifest.LimitRange
}

func isMutator(n *graph.Node) bool { return isAdmission(n) && strings.HasPrefix(n.ID.Kind, "Mutating") }
