// Package revision is an addon's rendered stack as a revision stores it: split by who may read what, compressed,
// and cut to the size of a Secret. It does no I/O: package history reads and writes the Secrets.
package revision

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/condition"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/redact"
)

// Content is a revision's stack, or the share of it that one namespace holds. Its JSON is the stored format.
type Content struct {
	Settings *Settings `json:"settings,omitempty"`
	Objects  []Object  `json:"objects,omitempty"`
	Edits    []Edit    `json:"edits,omitempty"`
	// Secrets are the secret values that the rest holds outside of Secrets.
	Secrets redact.Known `json:"secrets,omitzero"`

	// storedIn has those values by the namespace that Unpack read them from.
	storedIn map[string][]string
}

// Settings are those keys of an addon that have not gone into its objects.
type Settings struct {
	Version         string   `json:"version,omitempty"`
	Namespace       string   `json:"namespace"`
	CreateNamespace bool     `json:"createNamespace,omitempty"`
	IsProvider      bool     `json:"provider,omitempty"`
	Message         string   `json:"message,omitempty"`
	TimeoutSeconds  float64  `json:"timeoutSeconds,omitempty"`
	Needs           []string `json:"needs,omitempty"`
	WaitFor         []string `json:"waitFor,omitempty"`
	Ignore          []Ignore `json:"ignore,omitempty"`
	Chart           *Chart   `json:"chart,omitempty"`

	StrictReadiness   bool `json:"strictReadiness,omitempty"`
	DropUnknownFields bool `json:"dropUnknownFields,omitempty"`
	RestartOnChange   bool `json:"restartOnChange,omitempty"`

	// Unpruned are the objects of its chart that were still in the cluster, though the chart no longer rendered them.
	Unpruned []manifest.ID `json:"unpruned,omitempty"`
}

// Chart is what a rollback needs to know of an addon's chart.
type Chart struct {
	graph.ChartName
	Release   string `json:"release"`
	Inputs    string `json:"inputs"`
	HooksWait bool   `json:"hooksWait,omitempty"`
}

// Ignore is an entry of `ignore`.
type Ignore struct {
	Target Target               `json:"target"`
	Paths  []manifest.FieldPath `json:"paths"`
}

// Object is an object or a hook.
type Object struct {
	Manifest   map[string]any `json:"manifest"`
	Origin     string         `json:"origin,omitempty"`
	Generated  bool           `json:"generated,omitempty"`
	LookedUp   []string       `json:"lookedUp,omitempty"`
	CreateOnly bool           `json:"createOnly,omitempty"`
	Recreate   bool           `json:"recreate,omitempty"`
}

// ID gives the object's identity.
func (o Object) ID() manifest.ID {
	return manifest.IDOf(&unstructured.Unstructured{Object: o.Manifest})
}

// IsHook reports whether the object is one of a chart's hooks.
func (o Object) IsHook() bool { return o.at(manifest.Position{}).Hook() != nil }

func (o Object) at(position manifest.Position) *manifest.Object {
	return &manifest.Object{
		Unstructured: &unstructured.Unstructured{Object: o.Manifest}, Position: position,
		Origin: manifest.Origin(max(slices.Index(origins, o.Origin), 0)), Generated: o.Generated, LookedUp: o.LookedUp,
	}
}

// Edit is one of the addon's edits. Index keeps their order, as they may be stored in several namespaces.
type Edit struct {
	Index   int      `json:"index"`
	Target  Target   `json:"target"`
	In      string   `json:"in,omitempty"`
	Patch   any      `json:"patch"`
	Restart []Target `json:"restart,omitempty"`
}

// origins are the stored names of manifest.Origin, whose numbers may change.
var origins = []string{manifest.Inline: "inline", manifest.ChartCRD: "crds", manifest.ChartTemplate: "templates"}

// Of gives the content of an addon's revision. rec is its record at the end of the run.
func Of(addon *graph.Addon, rec *record.Record) *Content {
	s := &Settings{
		Version: addon.Version, Namespace: addon.Namespace, CreateNamespace: addon.CreateNamespace, IsProvider: addon.IsProvider,
		Message: addon.Message, TimeoutSeconds: addon.Timeout.Seconds(), Needs: addon.Needs,
		StrictReadiness: addon.StrictReadiness, DropUnknownFields: addon.DropUnknownFields, RestartOnChange: addon.RestartOnChange,
	}
	for _, c := range addon.WaitFor {
		s.WaitFor = append(s.WaitFor, c.Line())
	}
	for _, ignore := range addon.Ignore {
		s.Ignore = append(s.Ignore, Ignore{targetOf(ignore.Target), ignore.Paths})
	}
	if release := addon.Release; release != nil {
		s.Chart = &Chart{ChartName: release.Chart, Release: release.Name, Inputs: release.Inputs, HooksWait: release.HooksWait}
	}
	content, rendered := &Content{Settings: s, Edits: editsOf(addon.Stack)}, map[manifest.ID]bool{}
	for _, n := range AllNodes(addon) {
		if rendered[n.ID] = true; !n.Implied {
			content.Objects = append(content.Objects, Object{
				Manifest: n.Unstructured.Object, Origin: origins[n.Origin], Generated: n.Generated, LookedUp: n.LookedUp, CreateOnly: n.CreateOnly, Recreate: n.Recreate,
			})
		}
	}
	for _, entry := range rec.Sorted() {
		if entry.Templated && !entry.Kept && !entry.Hook && !rendered[entry.ID] {
			s.Unpruned = append(s.Unpruned, entry.ID)
		}
	}
	return content
}

// AllNodes gives a node for each of an addon's objects and hooks, also for the hooks that only a rollback runs.
func AllNodes(addon *graph.Addon) []*graph.Node {
	nodes := slices.DeleteFunc(slices.Concat(addon.Nodes, addon.Hooks), func(n *graph.Node) bool { return n.IsRollbackHook() })
	for _, o := range addon.Objects {
		if !o.IsRollbackHook() {
			continue
		}
		if o.GetNamespace() == "" && !manifest.IsClusterScoped(o.GroupKind()) {
			o = o.InNamespace(addon.Namespace)
		}
		isNamedBy := func(targets []manifest.Target) bool {
			return slices.ContainsFunc(targets, func(target manifest.Target) bool { return target.Matches(o, "") })
		}
		nodes = append(nodes, &graph.Node{Object: o, ID: o.ID(), Addon: addon, CreateOnly: isNamedBy(addon.CreateOnly)})
	}
	return nodes
}

func editsOf(stack *graph.Stack) (edits []Edit) {
	for i, e := range stack.Edits {
		stored := Edit{Index: i, Target: targetOf(e.Target), In: e.In, Patch: e.Body}
		for _, workload := range e.Restart {
			stored.Restart = append(stored.Restart, targetOf(workload))
		}
		edits = append(edits, stored)
	}
	return edits
}

// Stack gives the stack that a revision was made from, with a rollback's hook phases. Whatever is said about it
// points at the revision, as the files may have changed since.
func (c *Content) Stack(addon string, number int) (*graph.Stack, error) {
	s, at := c.Settings, manifest.Position{File: fmt.Sprintf("revision %d", number)}
	stack := &graph.Stack{
		Name: addon, Position: at, Version: s.Version, Namespace: s.Namespace, CreateNamespace: s.CreateNamespace, IsProvider: s.IsProvider,
		Message: s.Message, Timeout: time.Duration(s.TimeoutSeconds * float64(time.Second)), Needs: s.Needs,
		StrictReadiness: s.StrictReadiness, DropUnknownFields: s.DropUnknownFields, RestartOnChange: s.RestartOnChange,
		Stored: &graph.Stored{Revision: number, Unpruned: s.Unpruned},
	}
	for _, line := range s.WaitFor {
		parsed, err := condition.ParseLine(line)
		if err != nil {
			return nil, err
		}
		stack.WaitFor = append(stack.WaitFor, parsed)
	}
	for _, ignore := range s.Ignore {
		stack.Ignore = append(stack.Ignore, manifest.Ignore{Target: ignore.Target.at(at), Paths: ignore.Paths})
	}
	if s.Chart != nil {
		stack.Release = &graph.Release{
			Name: s.Chart.Release, Chart: s.Chart.ChartName, Inputs: s.Chart.Inputs, HooksWait: s.Chart.HooksWait,
			Pre: manifest.PreRollback, Post: manifest.PostRollback,
		}
	}
	for _, o := range c.Objects {
		stack.Objects = append(stack.Objects, o.at(at))
		if o.CreateOnly {
			stack.CreateOnly = append(stack.CreateOnly, only(o.ID()))
		}
		if o.Recreate {
			stack.Recreate = append(stack.Recreate, only(o.ID()))
		}
	}
	for _, e := range c.Edits {
		edit := manifest.Edit{Position: at, Patch: manifest.Patch{Target: e.Target.at(at), Body: e.Patch}, In: e.In}
		for _, workload := range e.Restart {
			edit.Restart = append(edit.Restart, workload.at(at))
		}
		stack.Edits = append(stack.Edits, edit)
	}
	return stack, nil
}

// only gives the target of one object. Its namespace may have been a guess, for a kind that turned out to have none.
func only(id manifest.ID) manifest.Target {
	return manifest.Target{
		Group: manifest.PlainPattern(id.Group), Kind: manifest.PlainPattern(id.Kind), Name: manifest.PlainPattern(id.Name),
		Namespace: regexp.MustCompile("^(?:" + regexp.QuoteMeta(id.Namespace) + ")?$"),
	}
}

// Teach tells a redactor the secret values of the content.
func (c *Content) Teach(secrets *redact.Redactor) {
	secrets.LearnKnown(c.Secrets)
	// A rollback stores the content again. The Secret that had such a value may have another by now, or be one that only a chart looked up.
	for namespace, values := range c.storedIn {
		secrets.LearnHeld(namespace, values...)
	}
	for _, o := range c.Objects {
		secrets.LearnObject(o.Manifest)
	}
	for _, e := range c.Edits {
		secrets.LearnPatch(manifest.Patch{Target: e.Target.at(manifest.Position{}), Body: e.Patch}, e.In)
	}
}

// Identity gives bytes that differ between two stacks of an addon only if they ask different things of the cluster.
// hashOf gives the hash of a node's manifest.
func Identity(addon *graph.Addon, hashOf func(*graph.Node) string) []byte {
	identity, _ := json.Marshal(editsOf(addon.Stack)) // A patch was read from JSON.
	if identity = fmt.Appendln(identity, addon.Version); addon.Release != nil {
		identity = fmt.Appendln(identity, addon.Release.Inputs)
	}
	for _, n := range addon.Nodes {
		switch {
		case n.Implied: // It depends on the addons that are chosen.
		case n.CreateOnly: // It may hold random values, which are never written.
			identity = fmt.Appendln(identity, n.ID.Group, n.ID)
		default:
			identity = fmt.Appendln(identity, n.ID.Namespace, hashOf(n))
		}
	}
	return identity
}
