package project

import (
	"errors"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

// Objects lists each object of the chosen addons once, after the objects that it waits for. Hooks come last.
func Objects(g *graph.Graph) []*graph.Node {
	var ordered []*graph.Node
	listed := map[manifest.ID]bool{}
	var visit func(*graph.Node)
	visit = func(n *graph.Node) {
		if listed[n.ID] || n.Phase != "" {
			return
		}
		listed[n.ID] = true
		for _, edge := range n.Edges {
			visit(edge.To)
		}
		ordered = append(ordered, n)
	}
	for _, n := range g.Nodes() {
		visit(n)
	}
	for _, a := range g.Addons {
		ordered = append(ordered, a.Hooks...)
	}
	return ordered
}

// CheckFields checks the fields of the objects of built-in kinds, as the API server would.
func CheckFields(g *graph.Graph, emit event.Sink) error {
	var problems []error
	for _, o := range Objects(g) {
		problem := o.CheckFields()
		// Only unknown fields come as a list. A value of the wrong type is refused even with `validate: warn`.
		if unknown, isList := problem.(interface{ Unwrap() []error }); isList && o.Addon.DropUnknownFields { //nolint:errorlint // The list itself is meant.
			for _, field := range unknown.Unwrap() {
				emit.Warnf(o.Addon.Name, nil, "%v; `validate: warn` drops it", field)
			}
		} else {
			problems = append(problems, problem)
		}
	}
	return errors.Join(problems...)
}
