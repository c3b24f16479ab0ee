package history

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/connect"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/revision"
)

// loaded is the revision that stands for one addon in a graph. content is nil if the addon has none that can be read.
type loaded struct {
	rec     *record.Record
	number  int
	content *revision.Content
	// kept has the keys of each Secret whose live values have taken the place of the revision's.
	kept map[manifest.ID][]string
}

// Rollback gives the graph in which each addon of targets has the stack of the revision with that number. The config's
// other addons are there as in a run with --only, each at its latest revision.
func (r Reader) Rollback(ctx context.Context, records record.Set, targets map[string]int, discovery graph.Discovery) (*graph.Graph, error) {
	all, err := loadEach(records, func(rec *record.Record) (*loaded, error) {
		if number := targets[rec.Addon]; number != 0 {
			return r.loadTarget(ctx, rec, number)
		}
		return r.loadLatest(ctx, rec)
	})
	if err != nil {
		return nil, err
	}
	isTarget := func(addon string) bool { return targets[addon] != 0 }
	// otherHolder gives an addon outside the rollback that has an object. Its record may still list one that has only not been pruned.
	otherHolder := func(id manifest.ID) *loaded {
		if i := slices.IndexFunc(all, func(l *loaded) bool { return !isTarget(l.rec.Addon) && lists(l.rec, id) && l.mayWant(id) }); i >= 0 {
			return all[i]
		}
		return nil
	}
	g, err := build(all, discovery, isTarget)
	if err != nil {
		return nil, err
	}
	for _, addon := range g.Addons {
		l := all[slices.IndexFunc(all, func(l *loaded) bool { return l.rec.Addon == addon.Name })]
		addon.Stored.Notes = map[manifest.ID]string{}
		for id, keys := range l.kept {
			addon.Stored.Notes[id] = plan.KeepsValues(keys)
		}
		for _, n := range addon.Nodes {
			sharedWith := ""
			// The graph knows what to do about a Namespace that is only implied, unless it can't see the other addon's stack.
			if holder := otherHolder(n.ID); holder != nil && (!n.Implied || holder.content == nil) {
				sharedWith = holder.rec.Addon
			}
			n.Held = plan.WhyHeld(n, sharedWith)
		}
	}
	return g, nil
}

// Current gives the graph of the addons at their latest revisions. One that has no such revision is among its Others.
func (r Reader) Current(ctx context.Context, records record.Set, chosen func(addon string) bool, discovery graph.Discovery) (*graph.Graph, error) {
	all, err := loadEach(records, func(rec *record.Record) (*loaded, error) { return r.loadLatest(ctx, rec) })
	if err != nil {
		return nil, err
	}
	g, err := build(all, discovery, func(addon string) bool {
		return chosen(addon) && slices.ContainsFunc(all, func(l *loaded) bool { return l.rec.Addon == addon && l.content != nil })
	})
	if err != nil {
		return nil, err
	}
	for _, addon := range g.Addons {
		// What a rollback has left as it was is not expected to match its revision.
		if records[addon.Name].History.Latest().RollbackTo != 0 {
			for _, n := range addon.Nodes {
				n.Held = plan.WhyHeld(n, "")
			}
		}
	}
	return g, nil
}

// DeleteHooks gives the graph of the delete hooks in an addon's latest revision, or nil if that can't be read or has no chart.
func (r Reader) DeleteHooks(ctx context.Context, rec *record.Record, discovery graph.Discovery) (*graph.Graph, error) {
	l, err := r.loadLatest(ctx, rec)
	if err != nil || l.content == nil || l.content.Settings.Chart == nil {
		return nil, err
	}
	l.content.Edits, l.content.Settings.CreateNamespace = nil, false
	l.content.Objects = slices.DeleteFunc(l.content.Objects, func(o revision.Object) bool { return !o.IsHook() })
	for i := range l.content.Objects {
		l.content.Objects[i].CreateOnly, l.content.Objects[i].Recreate = false, false // A target must match a hook of this graph.
	}
	stack, err := l.content.Stack(rec.Addon, l.number)
	if err != nil {
		return nil, err
	}
	namespace, err := connect.ChartReader{Runner: r.Runner}.Lookup(ctx, "v1", manifest.Namespace.Kind, "", stack.Namespace)
	if err == nil && (len(namespace) == 0 || manifest.Text(namespace, "metadata", "deletionTimestamp") != "") {
		return nil, nil // No hook could start there.
	}
	stack.Release.Pre, stack.Release.Post = manifest.PreDelete, manifest.PostDelete
	return graph.Build([]*graph.Stack{stack}, discovery, nil)
}

// mayWant reports whether the addon's revision has an object, or may imply it, or can't tell.
func (l *loaded) mayWant(id manifest.ID) bool {
	return l.content == nil || id.GroupKind() == manifest.Namespace || slices.ContainsFunc(l.content.Objects, func(o revision.Object) bool { return o.ID() == id })
}

func lists(rec *record.Record, id manifest.ID) bool {
	entry, listed := rec.Entries[id]
	return listed && !entry.Kept && !entry.Hook
}

// loadEach loads each installed addon, and gives them in the order of their names.
func loadEach(records record.Set, load func(*record.Record) (*loaded, error)) ([]*loaded, error) {
	installed := slices.DeleteFunc(records.Sorted(), func(rec *record.Record) bool { return !rec.Installed() })
	all := make([]*loaded, len(installed))
	return all, parallel.Each(installed, func(rec *record.Record) (err error) {
		all[slices.Index(installed, rec)], err = load(rec)
		return err
	})
}

func (r Reader) loadLatest(ctx context.Context, rec *record.Record) (l *loaded, err error) {
	l = &loaded{rec: rec}
	if l.content, err = r.readIfUsable(ctx, rec.History.Latest()); l.content != nil {
		l.number = rec.History.Latest().Number()
	}
	return l, err
}

// loadTarget reads the revision that an addon goes back to, and adds what the revisions since then have to say about its objects.
func (r Reader) loadTarget(ctx context.Context, rec *record.Record, number int) (*loaded, error) {
	content, err := r.read(ctx, rec.History.Find(number))
	if err != nil {
		return nil, refusal(rec, number, err)
	}
	// The cluster may hold the secret values of the last good revision, and of each try since.
	live := 0
	if good := rec.History.LastGood(); good != nil {
		live = good.Number()
	}
	for _, other := range rec.History.Revisions {
		isLatest := other.Number() == rec.History.Latest().Number()
		if other.Number() > number || isLatest {
			if err := content.Heed(other.Precautions, isLatest); err != nil {
				return nil, err
			}
		}
		if other.Number() == number || other.Number() < live {
			continue
		}
		if read, err := r.readIfUsable(ctx, &other); err != nil {
			return nil, err
		} else if read == nil && other.Digest != rec.History.Find(number).Digest { // A try at this same stack has brought no other values.
			r.Secrets.HideFormerValues()
		}
	}
	l := &loaded{rec: rec, number: number, content: content, kept: map[manifest.ID][]string{}}
	for i := range content.Objects {
		o := &content.Objects[i]
		o.CreateOnly = o.CreateOnly || rec.Entries[o.ID()].CreateOnly
		if keys, err := r.keepLookedUp(ctx, o); err != nil {
			return nil, err
		} else if len(keys) > 0 {
			l.kept[o.ID()] = keys
		}
	}
	return l, nil
}

// keepLookedUp gives a Secret the live values of the keys that its chart looks up, as rendering the chart again would.
// A password that has been changed since may be all that unlocks the data. It lists the keys that differed.
func (r Reader) keepLookedUp(ctx context.Context, secret *revision.Object) (keys []string, _ error) {
	if len(secret.LookedUp) == 0 {
		return nil, nil
	}
	live, err := connect.ChartReader{Runner: r.Runner}.Lookup(ctx, "v1", manifest.Secret.Kind, secret.ID().Namespace, secret.ID().Name)
	stored := payload.Prepare(&manifest.Object{Unstructured: &unstructured.Unstructured{Object: secret.Manifest}})
	for _, key := range secret.LookedUp {
		if value := manifest.Text(live, "data", key); value != "" && value != manifest.Text(stored.Object, "data", key) {
			unstructured.RemoveNestedField(secret.Manifest, "stringData", key)
			secret.Manifest["data"] = merged(manifest.Map(secret.Manifest, "data"), key, value)
			keys = append(keys, key)
		}
	}
	return keys, err
}

func merged(data map[string]any, key, value string) map[string]any {
	all := map[string]any{}
	maps.Copy(all, data)
	all[key] = value
	return all
}

// build orders the revisions. They are of different times, so several may have one object. It then stays with the
// first whose record lists it, and the chosen come first.
func build(all []*loaded, discovery graph.Discovery, chosen func(addon string) bool) (*graph.Graph, error) {
	owners := map[manifest.ID]revision.Object{}
	for _, turn := range []func(*loaded, manifest.ID) bool{
		func(l *loaded, id manifest.ID) bool { return chosen(l.rec.Addon) && lists(l.rec, id) },
		func(l *loaded, _ manifest.ID) bool { return chosen(l.rec.Addon) },
		func(*loaded, manifest.ID) bool { return true },
	} {
		for _, l := range all {
			if l.content == nil {
				continue
			}
			for _, o := range l.content.Objects {
				if _, isTaken := owners[o.ID()]; !isTaken && !o.IsHook() && turn(l, o.ID()) {
					owners[o.ID()] = o
				}
			}
		}
	}
	var stacks []*graph.Stack
	for _, l := range all {
		stack := &graph.Stack{Name: l.rec.Addon}
		if l.content != nil {
			for i, o := range l.content.Objects {
				if !o.IsHook() {
					l.content.Objects[i].Manifest = owners[o.ID()].Manifest
				}
			}
			var err error
			if stack, err = l.content.Stack(l.rec.Addon, l.number); err != nil {
				return nil, err
			}
		}
		stack.Handover, stacks = l.rec.Handover, append(stacks, stack)
	}
	return graph.Build(stacks, discovery, chosen)
}
