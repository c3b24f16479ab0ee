// Package graph infers the order of objects from their manifests. It does no I/O.
package graph

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/condition"
	"example.com/bootstrap/internal/manifest"
)

// Stack is a rendered addon.
type Stack struct {
	Name     string
	Version  string
	Position manifest.Position
	Objects  []*manifest.Object
	Images   []string // those that stand outside `containers`
	Message  string
	Warning  string
	Release  *Release // nil without a chart

	Namespace       string // the default for its objects
	CreateNamespace bool
	IsProvider      bool // named by network.provider
	Timeout         time.Duration
	Needs           []string
	WaitFor         []condition.Condition

	Adopt      bool
	Handover   bool
	CreateOnly []manifest.Target
	Recreate   []manifest.Target
}

// Kind is what order depends on in a kind.
type Kind struct {
	Resource   string
	Namespaced bool
}

// Discovery are what a cluster adds to the manifests. The zero value stands for no cluster.
type Discovery struct {
	Kinds           map[schema.GroupKind]Kind
	NamespaceLabels map[string]map[string]string
}

// Graph is every object of a run, and what each waits for.
type Graph struct {
	Addons []*Addon // those chosen for the run, by name
	// Others are the config's remaining addons. They have no edges, and only say what is still wanted.
	Others []*Addon
}

// Addon is a stack and its nodes.
type Addon struct {
	*Stack
	Nodes    []*Node
	Requires []*Addon // the addons of this run that Needs names

	// Hooks are all of its chart's, and have no edges. PreHooks and PostHooks are those that this run can have, in order.
	Hooks, PreHooks, PostHooks []*Node

	ready *Node // stands for the whole addon when looking for cycles
}

// Node is one object of one addon. Addons that bring the same object each have a node for it.
type Node struct {
	*manifest.Object
	ID    manifest.ID
	Addon *Addon
	Edges []Edge

	// Phase is set on a hook that has its place in the run.
	Phase manifest.Phase
	// Implied marks a Namespace that no manifest declares.
	Implied bool
	// OutsideNamespace and OutsideServiceAccount are awaited from outside the run, when set.
	OutsideNamespace      string
	OutsideServiceAccount string

	IsCNI bool
	// RunsNetwork marks a CNI, or else the provider's Deployments, one of which must be its operator.
	RunsNetwork bool
	CreateOnly  bool
	Recreate    bool

	pod *corev1.PodTemplateSpec
	// readyAfter is what the object's pods need at run time, though it can be written without.
	readyAfter []*Node
	// awaitsPostHooks marks an object behind a webhook that a post hook may have yet to complete.
	awaitsPostHooks bool
}

// Until is how far an object must have come for an edge to open.
type Until int

// Each stage includes Written.
const (
	Written     Until = iota
	Observed          // the server's watches have it, and so its admission chain
	Established       // a CRD is Established, or an APIService Available
	Serving           // a Service has a ready endpoint, or a CNI a ready pod
	Ready
)

func (u Until) String() string {
	return [...]string{"written", "registered", "established", "serving", "ready"}[u]
}

// Edge holds a node back until another has come far enough.
type Edge struct {
	To     *Node
	Until  Until
	Reason string
}

// HasHooks reports whether its chart has a hook of that phase.
func (a *Addon) HasHooks(phase manifest.Phase) bool { return len(a.hooksOf(phase)) > 0 }

// Nodes lists the nodes of the run, less its hooks.
func (g *Graph) Nodes() []*Node {
	var nodes []*Node
	for _, a := range g.Addons {
		nodes = append(nodes, a.Nodes...)
	}
	return nodes
}

// after adds an edge to each of the others. An edge to the same node and stage is added once.
func (n *Node) after(until Until, reason string, others ...*Node) {
next:
	for _, other := range others {
		if other == nil || other.ID == n.ID || n.precedes(other) {
			continue
		}
		for _, edge := range n.Edges {
			if edge.To == other && edge.Until == until {
				continue next
			}
		}
		n.Edges = append(n.Edges, Edge{To: other, Until: until, Reason: reason})
	}
}
