package engine

import (
	"context"
	"fmt"
	"slices"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

func runsNetwork(n *graph.Node) bool { return n.RunsNetwork }

// checkCNI refuses to install one CNI in the place of another: both would write the nodes' network configuration.
func (r *run) checkCNI(ctx context.Context) error {
	wanted := r.wanted()
	recorded, former := map[manifest.ID]bool{}, map[manifest.ID]string{}
	for _, rec := range r.books.sorted() {
		for _, entry := range rec.Entries {
			if recorded[entry.ID] = true; entry.CNI && !slices.ContainsFunc(wanted.by(entry.ID), runsNetwork) {
				former[entry.ID] = rec.Addon
			}
		}
	}
	nodes := r.graph.Nodes()
	i := slices.IndexFunc(nodes, func(n *graph.Node) bool { return n.RunsNetwork && !recorded[n.ID] })
	if i < 0 {
		return nil
	}
	for id, addon := range former {
		err := r.insist(ctx, "a look at "+id.String(), func(ctx context.Context) error {
			resource, err := r.mappingOf(id.GroupKind().WithVersion(""))(ctx)
			if err != nil {
				return err
			}
			if live, err := resource.GetMetadata(ctx, id.Namespace, id.Name); live == nil {
				return err
			}
			return new(about(nodes[i], event.Failure{
				Message: fmt.Sprintf("%s of addon %s is this cluster's CNI, and `up` never swaps it for another", id, addon),
				Cause: event.Cause{Advice: fmt.Sprintf("run `bootstrap down %s` first; pods have no network until the new CNI runs. "+
					"If it is only renamed, delete %s yourself", addon, id)},
			}))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// keepsCNI reports whether the config still has a CNI in the addon that recorded one.
func (w wanted) keepsCNI(addon string) bool {
	return w.addons[addon] != nil && slices.ContainsFunc(w.addons[addon].Nodes, runsNetwork)
}
