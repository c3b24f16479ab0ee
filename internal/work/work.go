// Package work pairs a graph with its records and with the cluster, and makes the first decision on each object.
// `up` executes those decisions, and `plan` and `status` show them.
package work

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/engine"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/helm"
	"example.com/bootstrap/internal/hook"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/snapshot"
	"example.com/bootstrap/internal/wait"
)

// Set is a graph with its records, what the cluster showed of its objects, and the first decision on each.
type Set struct {
	Graph          *graph.Graph
	Records        record.Set
	StateNamespace string
	Applier        *apply.Applier
	Addons         []*engine.Addon
	// Releases has the Helm release of each of Addons, or is empty for a command that keeps no record.
	Releases []*helm.Release
	// decided lacks the objects that could not be observed. Those are decided when they are written.
	decided map[*apply.Object]observedDecision
}

// Flags are those of a run that bear on the decisions.
type Flags struct{ Adopt, RevertEdits, NoPrune bool }

// observedDecision is a decision, and the observation that it was made on.
type observedDecision struct {
	live     plan.Live
	decision plan.Decision
}

// New pairs each node of a graph with its manifest as it is sent, its entry in the record, and its addon's policy.
func New(g *graph.Graph, records record.Set, applier *apply.Applier, flags Flags) *Set {
	w := &Set{Graph: g, Records: records, Applier: applier, decided: map[*apply.Object]observedDecision{}}
	for _, addon := range g.Addons {
		rec := records.Ensure(applier.Owner.Name, addon.Name)
		a := &engine.Addon{Graph: addon, Record: rec, Round: hook.NewRound(addon, rec.Chart)}
		for _, n := range addon.Nodes {
			a.Objects = append(a.Objects, &apply.Object{Node: n, Recorded: rec.Entries[n.ID], Policy: policyOf(addon, applier.Owner)})
		}
		w.Addons = append(w.Addons, a)
	}
	autoscaled, repeated := scaleTargets(g), repeatedObjects(g)
	_ = parallel.Each(w.Objects(), func(o *apply.Object) error { // It can't fail.
		o.Desired = desiredOf(g, o.Node, o.Recorded, flags)
		o.Desired.Autoscaled = autoscaled.Has(manifest.ID{Kind: o.Node.ID.Kind, Namespace: o.Node.ID.Namespace, Name: o.Node.ID.Name})
		o.Desired.Release = releaseOf(o.Node, repeated)
		if o.Desired.Release.Name != "" && o.Node.Addon.Release.Pre == manifest.PreInstall && records[o.Node.Addon.Name].Chart.Installed {
			o.Recorded.Completed = "" // `helm uninstall` has deleted the Job, so the install runs it again.
		}
		return nil
	})
	for _, a := range w.Addons {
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

// Objects lists the objects of all the addons.
func (w *Set) Objects() []*apply.Object {
	var objects []*apply.Object
	for _, a := range w.Addons {
		objects = append(objects, a.Objects...)
	}
	return objects
}

// Decision gives the first decision on an object, until Settle. It is the zero value if the object could not be observed.
func (w *Set) Decision(o *apply.Object) plan.Decision { return w.decided[o].decision }

// Observe takes the snapshot of the objects' metadata.
func (w *Set) Observe(ctx context.Context) {
	wasWritten := func(n *graph.Node) bool { return w.Records[n.Addon.Name].Entries[n.ID].UID != "" }
	taken := snapshot.Take(ctx, w.Applier.Client, w.Graph.Nodes(), wasWritten)
	for _, o := range w.Objects() {
		if o.Snapshot = *taken[o.Node]; o.Snapshot.ParentGone {
			o.Recorded = record.Entry{}
		}
	}
}

// Decide makes the first decision on each object that the snapshot knows, and on each chart's hooks.
func (w *Set) Decide(ctx context.Context) {
	known := slices.DeleteFunc(w.Objects(), func(o *apply.Object) bool { return !o.Snapshot.Known })
	w.decideEach(ctx, known, w.Applier.ObserveSnapshot)
	w.decideOnWholeObjects(ctx, func(o *apply.Object) bool { return !o.Desired.Is(manifest.Job) }) // Jobs wait for Settle.
	for _, a := range w.Addons {
		a.Round.Decide(a.Record, a.Objects, policyOf(a.Graph, w.Applier.Owner))
	}
	for i, release := range w.Releases {
		release.Decide(w.Addons[i].Objects, w.Addons[i].Round)
	}
}

// decideOnWholeObjects reads, and decides again on, those of the chosen objects whose metadata did not suffice.
func (w *Set) decideOnWholeObjects(ctx context.Context, chosen func(*apply.Object) bool) {
	undecided := slices.DeleteFunc(w.Objects(), func(o *apply.Object) bool { return w.decided[o].decision.Operation != plan.ReadWhole || !chosen(o) })
	w.decideEach(ctx, undecided, w.Applier.ObserveWhole)
}

// Writes gives what the run is to change, going by the first decisions. Call it before Settle.
func (w *Set) Writes() plan.Writes {
	writes := plan.Writes{Nodes: sets.New[*graph.Node](), AfterHooks: sets.New[*graph.Node]()}
	for _, a := range w.Addons {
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

// RefusalOf gives the reason, if any, for which an object stops the whole run before its first write.
func (w *Set) RefusalOf(ctx context.Context, o *apply.Object) error {
	if first := w.decided[o]; first.decision.NeedsNoWrite() || first.decision.Operation == plan.Refuse {
		return first.decision.Err()
	}
	_, err := w.Applier.Client.Resource(ctx, o.Node.GroupVersionKind())
	if kube.IsNotServed(err) && w.hasHeldCRD(o.Node) {
		return &kube.PermanentError{
			Message: "the cluster's CRD no longer serves " + o.Node.GetAPIVersion() + ", and a CRD is never rolled back",
			Advice:  "choose a later revision, or go back with cluster.yml and `up`, which changes the CRD too",
		}
	}
	return wait.NeverServed(o.Node, err)
}

// Settle fills in each addon's Unwritten, with the objects whose first decision needs no write.
// The engine observes and decides on each of the others again, once its gates are open.
func (w *Set) Settle(ctx context.Context) {
	for _, a := range w.Addons {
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
	for _, a := range w.Addons {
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
func (w *Set) decideEach(ctx context.Context, objects []*apply.Object, observe func(context.Context, *apply.Object) (plan.Live, error)) {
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
