package project

import (
	"context"
	"errors"
	"slices"

	"example.com/bootstrap/internal/addon"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/record"
)

// Renderer turns addons into the graph for one cluster. It is for one goroutine at a time.
type Renderer struct {
	Addons    []*addon.Addon
	Context   addon.RenderContext
	Discovery graph.Discovery
	Emit      event.Sink

	warned []string // A first run may be rendered twice, and must not warn twice.
}

// Graph renders each addon to a stack, and infers the order of their objects. records say which charts are installed.
// Along with an error it gives the graph of the sound addons, if those can be ordered.
func (r *Renderer) Graph(ctx context.Context, records record.Set) (*graph.Graph, error) {
	renderCtx := r.Context
	renderCtx.Installed = func(name string) bool { return records[name] != nil && records[name].Chart.Installed }
	stacks, renderErr := addon.Render(ctx, r.Addons, renderCtx)
	for _, stack := range stacks {
		if warning := stack.Name + stack.Warning; stack.Warning != "" && !slices.Contains(r.warned, warning) {
			r.warned = append(r.warned, warning)
			r.Emit.Warnf(stack.Name, nil, "%s", stack.Warning)
		}
	}
	g, graphErr := graph.Build(stacks, r.Discovery, renderCtx.Chosen)
	return g, errors.Join(renderErr, graphErr)
}
