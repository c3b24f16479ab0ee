package editor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/wait"
)

const (
	// restartedAt is the annotation with which `kubectl rollout restart` replaces a workload's pods.
	restartedAt = "kubectl.kubernetes.io/restartedAt"
	// restartTimeFormat tells apart two changes within a second, and sorts as text.
	restartTimeFormat = "2006-01-02T15:04:05.000000Z07:00"
)

// workloadsOf lists the workloads that the edits of an object restart. One that has a plain name must exist or come
// with the config, so that a misspelt name doesn't leave pods with the old values.
func (p *pass) workloadsOf(ctx context.Context, id manifest.ID, edits []manifest.Edit) (workloads []manifest.ID, _ error) {
	for _, e := range edits {
		for _, t := range e.Restart {
			if t.Namespace == nil {
				t.Namespace = manifest.PlainPattern(cmp.Or(id.Namespace, p.graph.Namespace))
			}
			restart := manifest.Edit{Patch: manifest.Patch{Target: t}}
			found, why, err := p.find(ctx, restart)
			if err != nil {
				return nil, err
			}
			for _, n := range p.chosen {
				if restart.Selects(n.Unstructured) {
					found = append(found, n.ID)
				}
			}
			found = slices.DeleteFunc(found, func(id manifest.ID) bool { return !manifest.IsRestartable(id.GroupKind()) })
			if _, isNamed := manifest.PlainName(t.Name); isNamed && len(found) == 0 && !p.isPlan() {
				return nil, fmt.Errorf("it is to restart %s, but %s", describe(t), why)
			} else if isNamed && len(found) == 0 {
				p.add(Result{Warning: fmt.Sprintf("%s: there is no %s to restart; `up` waits for it", t.Position, describe(t))})
			} else if len(found) == 0 {
				p.add(Result{Warning: fmt.Sprintf("%s: there is no %s to restart", t.Position, describe(t))})
			}
			workloads = union(workloads, found)
		}
	}
	return workloads, nil
}

// restart rolls each workload that is due, once however many objects call for it, and then confirms their journals.
// The annotation gets the time from the journal, so a restart that is repeated after a kill changes nothing.
func (p *pass) restart(ctx context.Context) error {
	latest := map[manifest.ID]restarting{}
	for _, r := range p.restarting {
		for _, workload := range r.saved.Restart {
			if other, found := latest[workload]; !found || other.saved.RestartAt < r.saved.RestartAt {
				latest[workload] = r
			}
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(latest), manifest.ID.Compare) {
		err := p.retry(ctx, "the server to accept the restart of "+id.String(), func(ctx context.Context) error {
			workload, err := p.read(ctx, id)
			cause := latest[id].saved
			if workload == nil || manifest.Text(workload.live.Object, "spec", "template", "metadata", "annotations", restartedAt) == cause.RestartAt {
				return err
			}
			if !p.isPlan() {
				body := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`, restartedAt, cause.RestartAt)
				if _, err := p.send(ctx, workload.resource, id, body, false); err != nil {
					return err
				}
			}
			p.add(Result{Change: event.Change{Action: event.Update, Object: *id.Ref(), Note: "restarted for the change to " + cause.Object.String()}})
			return nil
		})
		if err != nil {
			return at(manifest.Position{}, id.Ref(), err)
		}
		p.outcome.Workloads = append(p.outcome.Workloads, id)
	}
	p.outcome.Workloads = union(p.outcome.Workloads, nil)
	return parallel.Each(p.restarting, func(r restarting) error {
		id := r.saved.Object
		return p.retry(ctx, "the journal of "+id.String()+" to be saved", func(ctx context.Context) error { return p.save(ctx, id, r.confirmed) })
	})
}

// AwaitRollouts waits until the outcome's workloads that exist are ready. A failure points at position.
func (e *Editor) AwaitRollouts(ctx context.Context, gates wait.Gatekeeper, outcome Outcome, position manifest.Position) error {
	return parallel.Each(outcome.Workloads, func(id manifest.ID) error {
		var live *unstructured.Unstructured
		err := gates.Waiter.Retry(ctx, "a look at "+id.String(), func(ctx context.Context) (err error) {
			var resource *kube.Resource
			if resource, err = e.client.Finder(id.GroupKind().WithVersion(""))(ctx); err == nil {
				live, err = resource.Get(ctx, id.Namespace, id.Name)
			}
			return err
		})
		if live == nil {
			return err
		}
		n := &graph.Node{Object: &manifest.Object{Unstructured: live, Position: position}, ID: id}
		return gates.Await(ctx, wait.ForReadiness(e.client, n, wait.VersionOf(live), nil))
	})
}
