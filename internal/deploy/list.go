package deploy

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/wait"
)

// List finds the installed addons of every config, and writes nothing. A name or a stateNamespace other than "" narrows it.
func (r *Run) List(ctx context.Context, name, stateNamespace string) (*event.Inventory, error) {
	// This checks both words before they go into a request, and knows the default namespace.
	p, err := project.Installed(name, stateNamespace)
	if err != nil {
		return nil, failure.Input(err)
	}
	if err := r.runner.Await(ctx, wait.ForAPIServer(r.runner.Client)); err != nil {
		return nil, err
	}
	inventory := &event.Inventory{}
	err = r.runner.Retry(ctx, "the records", func(ctx context.Context) (err error) {
		inventory.Addons, err = state.Inventory(ctx, r.runner.Client, stateNamespace, name)
		if stateNamespace == "" && apierrors.IsForbidden(err) {
			stateNamespace = p.Config.StateNamespace
			r.runner.Emit.Warnf("", nil, "this user may not list the Secrets of all namespaces, so only the configs with the state namespace %s "+
				"are listed; --state-namespace takes another", stateNamespace)
			inventory.Addons, err = state.Inventory(ctx, r.runner.Client, stateNamespace, name)
		}
		return err
	})
	return inventory, err
}
