package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

// flatGraph is a graph flattened for printing. An edge runs from what comes first to what waits for it.
type flatGraph struct {
	Nodes []flatNode `json:"nodes"`
	Edges []flatEdge `json:"edges"`
}

type flatNode struct {
	Key    string       `json:"key"`
	Addon  string       `json:"addon,omitempty"`  // empty for an object that the run awaits but doesn't install
	Object *manifest.ID `json:"object,omitempty"` // nil for a whole addon
}

type flatEdge struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Until  string `json:"until"`
	Reason string `json:"reason"`
}

func (a flatEdge) label() string {
	if a.Until == graph.Written.String() {
		return a.Reason
	}
	return fmt.Sprintf("%s (until %s)", a.Reason, a.Until)
}

// flatten lists a graph's addons, objects and edges. Each addon is followed by its objects, and the Namespaces and
// ServiceAccounts from outside the run come last.
func flatten(g *graph.Graph) flatGraph {
	d := flatGraph{Edges: []flatEdge{}}
	add := func(addon string, object *manifest.ID) string {
		d.Nodes = append(d.Nodes, flatNode{"n" + strconv.Itoa(len(d.Nodes)), addon, object})
		return d.Nodes[len(d.Nodes)-1].Key
	}
	addons, nodes, outside := map[*graph.Addon]string{}, map[*graph.Node]string{}, map[manifest.ID]string{}
	for _, addon := range g.Addons {
		addons[addon] = add(addon.Name, nil)
		for _, n := range slices.Concat(addon.PreHooks, addon.Nodes, addon.PostHooks) {
			nodes[n] = add(addon.Name, &n.ID)
		}
	}
	addOutsideEdge := func(n *graph.Node, id manifest.ID, reason string) {
		if id.Name == "" {
			return
		}
		if outside[id] == "" {
			outside[id] = add("", &id)
		}
		d.Edges = append(d.Edges, flatEdge{outside[id], nodes[n], "present", reason})
	}
	for _, addon := range g.Addons {
		for _, needed := range addon.Requires {
			d.Edges = append(d.Edges, flatEdge{addons[needed], addons[addon], graph.Ready.String(), "needs"})
		}
		for _, n := range slices.Concat(addon.PreHooks, addon.Nodes, addon.PostHooks) {
			for _, edge := range n.Edges {
				d.Edges = append(d.Edges, flatEdge{nodes[edge.To], nodes[n], edge.Until.String(), edge.Reason})
			}
			addOutsideEdge(n, manifest.NewID(manifest.Namespace, "", n.OutsideNamespace), "its namespace")
			addOutsideEdge(n, manifest.NewID(manifest.ServiceAccount, n.ID.Namespace, n.OutsideServiceAccount), "its ServiceAccount")
		}
	}
	return d
}

// notation holds the format strings with which one diagram language writes each part of a graph.
// Their arguments are node keys and quoted labels.
type notation struct {
	open, openGroup, closeGroup, node, edge, end string
	quote                                        func(string) string
}

// GraphFormats are the notations that Graph knows.
var GraphFormats = []string{"mermaid", "dot"}

var notations = map[string]notation{
	"mermaid": {
		open: "flowchart LR", openGroup: "  subgraph %s[%s]", closeGroup: "  end", node: "    %s[%s]", edge: "  %[1]s -->|%[3]s| %[2]s",
		quote: func(text string) string { return `"` + strings.ReplaceAll(text, `"`, "#quot;") + `"` },
	},
	"dot": {
		open: "digraph bootstrap {\n  rankdir=LR;\n  node [shape=box];", end: "}",
		// In dot an edge can't end on a subgraph, so each addon also has a node.
		openGroup: "  subgraph cluster_%[1]s {\n    %[1]s [label=%[2]s, shape=plaintext];", closeGroup: "  }",
		node: "    %s [label=%s];", edge: "  %s -> %s [label=%s];", quote: strconv.Quote,
	},
}

// Graph prints the inferred order, with the reason on each edge.
func (p *Printer) Graph(g *graph.Graph, format string) {
	d, n := flatten(g), notations[format]
	if p.JSON {
		p.Document(d)
		return
	}
	p.Result("%s", n.open)
	for i, v := range d.Nodes {
		switch {
		case v.Object == nil:
			p.Result(n.openGroup, v.Key, n.quote("addon "+v.Addon))
		case v.Addon == "":
			p.Result(n.node[2:], v.Key, n.quote(v.Object.String()+" (outside the run)"))
		default:
			p.Result(n.node, v.Key, n.quote(v.Object.String()))
		}
		if v.Addon != "" && (i+1 == len(d.Nodes) || d.Nodes[i+1].Addon != v.Addon) {
			p.Result("%s", n.closeGroup)
		}
	}
	for _, e := range d.Edges {
		p.Result(n.edge, e.From, e.To, n.quote(e.label()))
	}
	if n.end != "" {
		p.Result("%s", n.end)
	}
}
