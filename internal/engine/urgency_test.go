package engine

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
)

func TestRankPutsTheLongestChainFirst(t *testing.T) {
	type object struct {
		name     string
		kind     schema.GroupKind
		size     int
		waitsFor []string
		isHook   bool
	}
	configMap, widget := manifest.ConfigMap, schema.GroupKind{Group: "example.test", Kind: "Widget"}
	for _, c := range []struct {
		name           string
		objects        []object
		order, awaited []string
	}{
		{"ties keep the order of the run", []object{{name: "a", kind: configMap}, {name: "b", kind: configMap}}, []string{"a", "b"}, nil},
		{"a workload comes before a CRD, and a CRD before the rest",
			[]object{{name: "plain", kind: configMap}, {name: "crd", kind: manifest.CRD}, {name: "web", kind: manifest.Deployment}},
			[]string{"web", "crd", "plain"}, nil},
		{"a large CRD takes longer to establish",
			[]object{{name: "small", kind: manifest.CRD}, {name: "large", kind: manifest.CRD, size: 3 * slotBytes}},
			[]string{"large", "small"}, nil},
		{"what a workload needs comes before it",
			[]object{
				{name: "crd", kind: manifest.CRD},
				{name: "web", kind: manifest.Deployment, waitsFor: []string{"account"}},
				{name: "account", kind: manifest.ServiceAccount, waitsFor: []string{"namespace"}},
				{name: "namespace", kind: manifest.Namespace},
			},
			[]string{"namespace", "account", "web", "crd"}, []string{"account", "namespace"}},
		{"the longest of several chains counts, wherever it is found",
			[]object{
				{name: "early", kind: widget, waitsFor: []string{"shared"}},
				{name: "web", kind: manifest.Deployment, waitsFor: []string{"shared"}},
				{name: "late", kind: widget, waitsFor: []string{"shared"}},
				{name: "shared", kind: configMap, waitsFor: []string{"namespace"}},
				{name: "namespace", kind: manifest.Namespace},
			},
			[]string{"namespace", "shared", "web", "early", "late"}, []string{"shared", "namespace"}},
		{"a chain runs through a hook",
			[]object{
				{name: "web", kind: manifest.Deployment},
				{name: "after", kind: configMap, waitsFor: []string{"hook"}},
				{name: "hook", kind: manifest.Job, waitsFor: []string{"before"}, isHook: true},
				{name: "before", kind: configMap},
			},
			[]string{"before", "web", "after"}, []string{"before"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			nodes := map[string]*graph.Node{}
			for _, o := range c.objects {
				nodes[o.name] = &graph.Node{ID: manifest.NewID(o.kind, "", o.name)}
			}
			var tasks []*task
			for _, o := range c.objects {
				for _, name := range o.waitsFor {
					nodes[o.name].Edges = append(nodes[o.name].Edges, graph.Edge{To: nodes[name]})
				}
				if !o.isHook {
					tasks = append(tasks, taskOf(nodes[o.name], 0, o.size))
				}
			}
			rank(tasks)

			var order, awaited []string
			for _, ranked := range tasks {
				if ranked.rank.isAwaited {
					awaited = append(awaited, ranked.node.ID.Name)
				}
			}
			slices.SortFunc(tasks, func(a, b *task) int { return compareUrgency(b, a) })
			for _, ranked := range tasks {
				order = append(order, ranked.node.ID.Name)
			}
			if !slices.Equal(order, c.order) || !slices.Equal(awaited, c.awaited) {
				t.Errorf("the order is %v with %v awaited, want %v with %v", order, awaited, c.order, c.awaited)
			}
		})
	}
}
