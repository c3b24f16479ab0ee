package config

import (
	"cmp"
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/yamltree"
)

// identityKeys say which record, in which cluster, a config stands for.
var identityKeys = []struct{ key, fallback string }{{"name", defaultName}, {"state_namespace", defaultStateNamespace}, {"context", ""}, {"cluster_id", ""}}

// checkAgreement reports the files of a repeated -c that differ in one of identityKeys. Such files are separate
// configs, and merging them would install the addons of one under the record, or in the cluster, of the other.
func (l *loader) checkAgreement(named []*layer, shared []*layer) {
	if len(named) < 2 {
		return
	}
	merged, _ := l.merged(shared)
	for _, identity := range identityKeys {
		settingOf := func(node *yaml.Node) (value, shown string) {
			if yamltree.IsNull(node) {
				return identity.fallback, "unset"
			}
			value, _ = l.expander.Text(node)
			return cmp.Or(value, identity.fallback), fmt.Sprintf("%q", value)
		}
		first := named[0].inherited(identity.key)
		want, wantShown := settingOf(first)
		agrees := func(other *yaml.Node, where string) bool {
			got, shown := settingOf(other)
			if got != want {
				l.r.Errorf(cmp.Or(other, first), "%s is %s for %s, and %s for %s; the files of a repeated -c must agree on it, "+
					"so write the same in each, or have one extend the other", identity.key, wantShown, named[0].file, shown, where)
			}
			return got == want
		}
		if !slices.ContainsFunc(named[1:], func(other *layer) bool { return !agrees(other.inherited(identity.key), other.file) }) {
			// Files that share a layer can agree, and yet give another value together, since that layer counts once.
			_, together := yamltree.Entry(merged, identity.key)
			agrees(together, "the files together")
		}
	}
}

// inherited gives the value that a top-level key would have if the layer were the only file of -c, or nil.
func (top *layer) inherited(key string) (value *yaml.Node) {
	seen := map[*layer]bool{}
	var visit func(*layer)
	visit = func(current *layer) {
		if seen[current] {
			return
		}
		seen[current] = true
		for _, lower := range current.beneath {
			visit(lower)
		}
		_, own := yamltree.Entry(current.root, key)
		value = cmp.Or(own, value)
	}
	visit(top)
	return value
}
