package restart

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/wait"
)

// Survey is a run whose objects have been observed and decided on once.
type Survey struct {
	Runner  wait.Runner
	Owner   plan.Owner
	Graph   *graph.Graph
	Records record.Set
	Objects []*apply.Object
	// Decision gives an object's first decision, which is the zero value if it could not be observed.
	Decision func(*apply.Object) plan.Decision
	// PreHooks has the manifest of each pre hook that the run is to run.
	PreHooks map[*graph.Node]*plan.Desired
}

// subject is a workload, ConfigMap or Secret of the config. Several addons may have a copy of it.
type subject struct {
	nodes   []*graph.Node   // its copies, those of the run first
	objects []*apply.Object // its copies in the run

	isRead bool                       // false if it was not asked for, or this user may not read it
	live   *unstructured.Unstructured // nil if it is absent or was not read

	// These are for a ConfigMap or Secret, and are worked out once for all its workloads.
	contents *input
	foreign  sets.Set[string]
}

// Mark gives each workload under `restart_on_change` its plan.Restart, and returns those of the run, to be decided on again.
// It writes nothing, and reads nothing either unless an addon has the key.
func (s Survey) Mark(ctx context.Context) ([]*apply.Object, error) {
	addons := slices.Concat(s.Graph.Addons, s.Graph.Others)
	if !slices.ContainsFunc(addons, func(a *graph.Addon) bool { return a.RestartOnChange }) {
		return nil, nil
	}
	subjects := s.subjectsOf(addons)
	var workloads []*subject
	toRead := sets.New[*subject]()
	for _, workload := range subjects {
		if !s.isWatched(workload) {
			continue
		}
		sources := sourcesOf(workload, subjects)
		// A workload outside the run matters only if the run changes something under it.
		if len(workload.objects) == 0 && !slices.ContainsFunc(sources, s.isWritten) {
			continue
		}
		if workloads = append(workloads, workload); !s.isAsRecorded(workload) {
			toRead.Insert(workload)
		}
		for _, source := range sources {
			if s.isWritten(source) || len(source.objects) == 0 || source.isCreateOnly() {
				toRead.Insert(source)
			}
		}
	}
	if err := s.read(ctx, toRead.UnsortedList()); err != nil {
		return nil, err
	}

	var marked []*apply.Object
	for _, workload := range workloads {
		restart := s.decideOn(workload, subjects)
		for _, o := range workload.objects {
			payload.SetRestart(o.Desired, restart)
			marked = append(marked, o)
		}
		if restart.Reason == "" {
			continue
		}
		readers := s.readersOf(workload, restart.Before)
		for _, source := range sourcesOf(workload, subjects) {
			for _, o := range source.objects {
				o.Readers = append(o.Readers, readers...)
			}
		}
	}
	return marked, nil
}

func (s Survey) subjectsOf(addons []*graph.Addon) map[manifest.ID]*subject {
	subjects := map[manifest.ID]*subject{}
	for _, addon := range addons {
		for _, n := range addon.Nodes {
			if !holdsValues(n) && !n.CanRoll() {
				continue
			}
			if subjects[n.ID] == nil {
				subjects[n.ID] = &subject{}
			}
			subjects[n.ID].nodes = append(subjects[n.ID].nodes, n)
		}
	}
	for _, o := range s.Objects {
		if subject := subjects[o.Node.ID]; subject != nil {
			subject.objects = append(subject.objects, o)
		}
	}
	for _, addon := range addons {
		for _, n := range addon.PreHooks {
			if holdsValues(n) && subjects[n.ID] == nil && !n.Hook().DeleteOnSuccess {
				subjects[n.ID] = &subject{nodes: []*graph.Node{n}}
			}
		}
	}
	return subjects
}

func holdsValues(n *graph.Node) bool {
	return n.ID.GroupKind() == manifest.ConfigMap || n.ID.GroupKind() == manifest.Secret
}

// sourceOf gives the ConfigMap or Secret that a workload uses, or nil if the config doesn't bring it.
// A pre hook counts only for the workloads of its chart, as no others wait for it.
func sourceOf(workload *subject, use graph.Use, subjects map[manifest.ID]*subject) *subject {
	source, n := subjects[use.ID], workload.nodes[0]
	if source != nil && source.nodes[0].Phase != "" && (source.nodes[0].Addon != n.Addon || !n.IsTemplated()) {
		return nil
	}
	return source
}

// sourcesOf lists the ConfigMaps and Secrets that a workload uses and the config brings.
func sourcesOf(workload *subject, subjects map[manifest.ID]*subject) (sources []*subject) {
	for _, use := range workload.nodes[0].Uses() {
		if source := sourceOf(workload, use, subjects); source != nil {
			sources = append(sources, source)
		}
	}
	return sources
}

func (b *subject) isCreateOnly() bool {
	return !slices.ContainsFunc(b.nodes, func(n *graph.Node) bool { return !n.CreateOnly })
}

func (s Survey) isHandedOver(b *subject) bool {
	return slices.ContainsFunc(b.objects, func(o *apply.Object) bool { return s.Decision(o).Operation == plan.Skip })
}

// isWatched reports whether the subject is a workload under `restart_on_change` that `up` may write.
func (s Survey) isWatched(b *subject) bool {
	hasKey := slices.ContainsFunc(b.nodes, func(n *graph.Node) bool { return n.Addon.RestartOnChange })
	return hasKey && b.nodes[0].CanRoll() && !b.isCreateOnly() && !s.isHandedOver(b)
}

func (s Survey) isWritten(b *subject) bool {
	if hook := s.PreHooks[b.nodes[0]]; hook != nil {
		return !hook.CreateOnly || (b.isRead && b.live == nil)
	}
	return slices.ContainsFunc(b.objects, func(o *apply.Object) bool { return !s.Decision(o).NeedsNoWrite() })
}

// isAsRecorded reports whether the record tells a workload's mark, so that it need not be read.
func (s Survey) isAsRecorded(workload *subject) bool {
	return slices.ContainsFunc(workload.objects, func(o *apply.Object) bool {
		return o.Recorded.Restart.Key != "" && s.Decision(o).Reason == plan.AsRecorded
	})
}

// read reads the subjects whole. A refusal is no error: a partial run needs no rights to what it leaves out,
// and an object of the run meets the refusal again at its write.
func (s Survey) read(ctx context.Context, subjects []*subject) error {
	for _, b := range subjects {
		b.isRead = len(b.objects) > 0 && b.objects[0].Snapshot.Absent()
	}
	return s.Runner.Step(ctx, "", func(ctx context.Context, waiter *wait.Waiter) error {
		return parallel.Each(subjects, func(b *subject) error {
			if b.isRead {
				return nil
			}
			id := b.nodes[0].ID
			return waiter.Retry(ctx, "a look at "+id.String(), func(ctx context.Context) error {
				resource, err := s.Runner.Client.Resource(ctx, id.GroupKind().WithVersion(""))
				if err == nil {
					b.live, err = resource.Get(ctx, id.Namespace, id.Name)
				}
				if b.isRead = err == nil; kube.IsPermanent(err) {
					return nil
				}
				return err
			})
		})
	})
}

func (s Survey) decideOn(workload *subject, subjects map[manifest.ID]*subject) plan.Restart {
	recorded := s.recordedOf(workload)
	live := pods{exist: !workload.isRead, mark: recorded.Mark}
	if workload.live != nil {
		live = pods{exist: true, mark: payload.RestartMarkOf(workload.live)}
	}
	var inputs []input
	for _, use := range workload.nodes[0].Uses() {
		var in input
		if source := sourceOf(workload, use, subjects); source != nil {
			in = s.contentsOf(source)
			// What others write into a `create_only` object is theirs to follow up.
			if source.isCreateOnly() && slices.ContainsFunc(source.foreign.UnsortedList(), use.Has) {
				in.next = nil
			}
		}
		in.Use = use
		inputs = append(inputs, in)
	}
	return decide(recorded, live, inputs)
}

// contentsOf gives what a ConfigMap or Secret holds now, and what it holds after the run.
func (s Survey) contentsOf(source *subject) input {
	if source.contents != nil {
		return *source.contents
	}
	var d *plan.Desired
	if len(source.objects) > 0 {
		d = source.objects[0].Desired
	} else {
		d = payload.PrepareNode(source.nodes[0], source.nodes[0].Object)
	}
	in, wanted := input{ignore: d.Ignore}, valuesOf(d, d.Object)
	if source.live != nil {
		in.now, source.foreign = liveValues(d, source.live, s.Owner)
	} else if source.isRead {
		in.now = values{}
	}
	switch {
	case s.isHandedOver(source):
	case source.isCreateOnly() && source.live != nil:
		in.next = in.now
	case s.isWritten(source):
		in.next = wanted
	case len(source.objects) > 0 && !source.isCreateOnly(): // It was found to match its manifest.
		in.now, in.next = wanted, wanted
	case source.live != nil && maps.Equal(in.now, wanted): // An earlier run has written it.
		in.next = wanted
	}
	source.contents = &in
	return in
}

// recordedOf gives the latest that any addon's record says of a workload, which may have moved or be in several.
func (s Survey) recordedOf(workload *subject) record.Restart {
	n := workload.nodes[0]
	var latest record.Restart
	if own := s.Records[n.Addon.Name]; own != nil {
		latest = own.Entries[n.ID].Restart
	}
	for _, rec := range s.Records.Sorted() {
		if other := rec.Entries[n.ID].Restart; latest.Key == "" || countOf(other.Mark) > countOf(latest.Mark) {
			latest = other
		}
	}
	return latest
}

// readersOf lists the entries that must hold a workload's state before one of its sources is written.
// An addon outside the run gets no new entry for a workload that the config has not installed.
func (s Survey) readersOf(workload *subject, state record.Restart) (readers []apply.Reader) {
	for i, n := range workload.nodes {
		rec := s.Records[n.Addon.Name]
		isRecorded := rec != nil && rec.Entries[n.ID].ID == n.ID
		if i < len(workload.objects) || isRecorded || (workload.live != nil && s.Owner.Marked(workload.live)) {
			readers = append(readers, apply.Reader{Addon: n.Addon.Name, ID: n.ID, Restart: state})
		}
	}
	return readers
}
