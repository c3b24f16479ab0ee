package deploy

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/hook"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/snapshot"
	"example.com/bootstrap/internal/wait"
)

// work is a graph with its records, what the cluster showed of its objects, and the first decision on each.
type work struct {
	graph          *graph.Graph
	records        record.Set
	stateNamespace string
	applier        *apply.Applier
	addons         []*engine.Addon
	// decided lacks the objects that could not be observed. Those are decided when they are written.
	decided map[*apply.Object]observedDecision
}

// observedDecision is a decision, and the observation that it was made on.
type observedDecision struct {
	live     plan.Live
	decision plan.Decision
}

// prepare takes the steps that `up`, `plan` and `status` share: render, graph, observe and decide. It only reads.
func (r *Run) prepare(ctx context.Context, p *project.Project, render renderFunc, records record.Set) (*work, error) {
	g, err := render(ctx, records) // render, graph
	if err != nil {
		return nil, err
	}
	w := newWork(g, records, r.applierOf(ownerOf(p, records)), r.options)
	w.stateNamespace = p.Config.StateNamespace
	w.observe(ctx)
	if err := r.tellFromNamesakes(ctx, p, w); err != nil {
		return nil, err
	}
	w.decide(ctx)
	return w, w.decideRestarts(ctx, r.runner)
}

// newWork pairs each node of a graph with its manifest as it is sent, its entry in the record, and its addon's policy.
func newWork(g *graph.Graph, records record.Set, applier *apply.Applier, options Options) *work {
	w := &work{graph: g, records: records, applier: applier, decided: map[*apply.Object]observedDecision{}}
	for _, addon := range g.Addons {
		rec := records.Ensure(applier.Owner.Name, addon.Name)
		a := &engine.Addon{Graph: addon, Record: rec, Round: hook.NewRound(addon, rec.Chart)}
		for _, n := range addon.Nodes {
			a.Objects = append(a.Objects, &apply.Object{Node: n, Recorded: rec.Entries[n.ID], Policy: policyOf(addon, applier.Owner)})
		}
		w.addons = append(w.addons, a)
	}
	autoscaled := scaleTargets(g)
	_ = parallel.Each(w.objects(), func(o *apply.Object) error { // It can't fail.
		o.Desired = desiredOf(g, o.Node, o.Recorded, options)
		o.Desired.Autoscaled = autoscaled.Has(manifest.ID{Kind: o.Node.ID.Kind, Namespace: o.Node.ID.Namespace, Name: o.Node.ID.Name})
		return nil
	})
	for _, a := range w.addons {
		hash := addonHash(a.Objects)
		for _, o := range a.Objects {
			o.Desired.AddonHash = hash
		}
	}
	return w
}

func policyOf(addon *graph.Addon, owner plan.Owner) plan.Policy {
	return plan.Policy{Owner: owner, Addon: addon.Name, Handover: addon.Handover, InHelm: addon.Release != nil && addon.Release.InHelm}
}

func (w *work) objects() []*apply.Object {
	var objects []*apply.Object
	for _, a := range w.addons {
		objects = append(objects, a.Objects...)
	}
	return objects
}

// observe takes the snapshot of the objects' metadata.
func (w *work) observe(ctx context.Context) {
	wasWritten := func(n *graph.Node) bool { return w.records[n.Addon.Name].Entries[n.ID].UID != "" }
	taken := snapshot.Take(ctx, w.applier.Client, w.graph.Nodes(), wasWritten)
	for _, o := range w.objects() {
		if o.Snapshot = *taken[o.Node]; o.Snapshot.ParentGone {
			o.Recorded = record.Entry{}
		}
	}
}

// decide makes the first decision on each object that the snapshot knows, and on each chart's hooks.
func (w *work) decide(ctx context.Context) {
	known := slices.DeleteFunc(w.objects(), func(o *apply.Object) bool { return !o.Snapshot.Known })
	w.decideEach(ctx, known, w.applier.ObserveSnapshot)
	w.decideOnWholeObjects(ctx, func(o *apply.Object) bool { return !o.Desired.Is(manifest.Job) }) // Jobs wait for settle.
	for _, a := range w.addons {
		a.Round.Decide(a.Record, a.Objects, policyOf(a.Graph, w.applier.Owner))
	}
}

// decideOnWholeObjects reads, and decides again on, those of the chosen objects whose metadata did not suffice.
func (w *work) decideOnWholeObjects(ctx context.Context, chosen func(*apply.Object) bool) {
	undecided := slices.DeleteFunc(w.objects(), func(o *apply.Object) bool { return w.decided[o].decision.Operation != plan.ReadWhole || !chosen(o) })
	w.decideEach(ctx, undecided, w.applier.ObserveWhole)
}

// writes gives what the run is to change, going by the first decisions. Call it before settle.
func (w *work) writes() plan.Writes {
	writes := plan.Writes{Nodes: sets.New[*graph.Node](), AfterHooks: sets.New[*graph.Node]()}
	for _, a := range w.addons {
		for _, o := range a.Objects {
			if !w.decided[o].decision.NeedsNoWrite() {
				writes.Nodes.Insert(o.Node)
			}
			if a.Round.Precedes(o.Node) {
				writes.AfterHooks.Insert(o.Node)
			}
		}
	}
	return writes
}

// refusalOf gives the reason, if any, for which an object stops the whole run before its first write.
func (w *work) refusalOf(ctx context.Context, o *apply.Object) error {
	if first := w.decided[o]; first.decision.NeedsNoWrite() || first.decision.Operation == plan.Refuse {
		return first.decision.Err()
	}
	_, err := w.applier.Client.Resource(ctx, o.Node.GroupVersionKind())
	return wait.NeverServed(o.Node, err)
}

// settle fills in each addon's Unwritten, with the objects whose first decision needs no write.
// The engine observes and decides on each of the others again, once its gates are open.
func (w *work) settle(ctx context.Context) {
	for _, a := range w.addons {
		for _, o := range a.Objects {
			// A hook may change or delete the object, so what was seen before the hook says nothing.
			if a.Round.Precedes(o.Node) {
				o.Snapshot.Invalidate()
				delete(w.decided, o)
			}
		}
	}
	// A Job is read as late as possible, since it may fail while the user is asked about pruning.
	w.decideOnWholeObjects(ctx, func(o *apply.Object) bool { return o.Desired.Is(manifest.Job) })
	for _, a := range w.addons {
		a.Unwritten = map[*apply.Object]apply.Confirmation{}
		for _, o := range a.Objects {
			if d := w.decided[o]; d.decision.NeedsNoWrite() {
				a.Unwritten[o] = o.ConfirmUnwritten(d.live, d.decision)
			}
		}
	}
	clear(w.decided)
}

// decideEach observes and decides on some objects. An error comes again at the object's write, where it is a matter for its addon alone.
func (w *work) decideEach(ctx context.Context, objects []*apply.Object, observe func(context.Context, *apply.Object) (plan.Live, error)) {
	var mu sync.Mutex
	_ = parallel.Each(objects, func(o *apply.Object) error {
		return kube.RetryBestEffort(ctx, func(ctx context.Context) error {
			live, err := observe(ctx, o)
			if err != nil {
				return err
			}
			decision := o.Decide(live)
			mu.Lock()
			defer mu.Unlock()
			w.decided[o] = observedDecision{live, decision}
			return nil
		})
	})
}
