// Package merge has the rules by which the layers of a cluster.yml become one tree.
package merge

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/yamltree"
)

// Settings is the general rule: mappings merge, null removes, and anything else replaces.
func Settings(_ string, lower, upper *yaml.Node) *yaml.Node {
	if yamltree.IsNull(upper) {
		return nil
	}
	return yamltree.Merge(lower, upper, Settings)
}

// mergeValues is the rule within a chart's values. A null stays, so that it also removes the chart's own default.
func mergeValues(_ string, lower, upper *yaml.Node) *yaml.Node {
	return yamltree.Merge(lower, upper, mergeValues)
}

// mergeSection is yamltree.Merge for a key whose value can only be a mapping. A variable that stands in the lower
// layer is not overridden by a mapping but merged with it. So if it has given no mapping, it stays to be reported.
func mergeSection(lower, upper *yaml.Node, rule yamltree.MergeRule) *yaml.Node {
	if upper.Kind == yaml.MappingNode && strings.Contains(lower.Value, "${") {
		return lower
	}
	return yamltree.Merge(lower, upper, rule)
}

// addUp joins two lists, either of which may be written as a lone item.
func addUp(lower, upper *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq", Line: upper.Line, Content: slices.Concat(yamltree.Items(lower), yamltree.Items(upper))}
}

// merger has the rules that are particular to the keys of cluster.yml.
type merger struct {
	r          *yamltree.Reader
	commonKeys []string                // those of every addon
	text       func(*yaml.Node) string // expands a value
	// stale maps the value of a chart's sha256 to the value with which a later layer has chosen another chart.
	stale map[*yaml.Node]*yaml.Node
}

// Layers merges the roots of layers, the lowest first. text expands a value, and commonKeys are the keys of every addon.
// It also gives the problem of each addon whose chart has a checksum that was written for another chart.
func Layers(roots []*yaml.Node, r *yamltree.Reader, text func(*yaml.Node) string, commonKeys []string) (root *yaml.Node, stalePins map[string]error) {
	m := merger{r: r, text: text, commonKeys: commonKeys, stale: map[*yaml.Node]*yaml.Node{}}
	for _, upper := range roots {
		root = m.file(root, upper)
	}
	return root, m.stalePins(root)
}

func (m merger) file(lower, upper *yaml.Node) *yaml.Node {
	return yamltree.Merge(lower, upper, func(key string, lower, upper *yaml.Node) *yaml.Node {
		switch {
		case key == "addons" && yamltree.IsNull(upper): // Commenting out a layer's last addon must not remove all others.
			return lower
		case yamltree.IsNull(upper):
			return nil
		case key == "addons":
			return mergeSection(lower, upper, m.addon)
		case key == "network":
			return mergeSection(lower, upper, Settings)
		case key == "addon_paths":
			return addUp(lower, upper)
		}
		return upper
	})
}

func (m merger) addon(_ string, lower, upper *yaml.Node) *yaml.Node {
	if yamltree.IsNull(upper) {
		return lower
	}
	return yamltree.Merge(lower, upper, func(key string, lower, upper *yaml.Node) *yaml.Node {
		// An addon folder may have an option named edits or ignore. Only an entry with a target is the key of every addon.
		hasTarget := slices.ContainsFunc(slices.Concat(yamltree.Items(lower), yamltree.Items(upper)), func(item *yaml.Node) bool { return yamltree.ValueOf(item, "target") != nil })
		switch {
		case yamltree.IsNull(upper):
			return nil
		case key == "values":
			return mergeSection(lower, upper, mergeValues)
		case key == "chart":
			return m.chart(lower, upper)
		case key == "values_files", key == "patches", key == "edits" && hasTarget:
			return addUp(lower, upper)
		case slices.Contains(m.commonKeys, key), key == "ignore" && hasTarget:
			return upper // A mapping here is the lone item of a list.
		}
		return yamltree.Merge(lower, upper, Settings)
	})
}

// chart merges two charts. A path replaces the keys of a repository, and a repository replaces a path.
func (m merger) chart(lower, upper *yaml.Node) *yaml.Node {
	switch path := yamltree.ValueOf(upper, "path"); {
	case path != nil && !download.IsURL(m.text(path)) && yamltree.ValueOf(lower, "path") == nil:
		lower = yamltree.Without(lower, "repo", "name", "version", "plain_http", "sha256") // Nothing is downloaded any more.
	case path != nil:
		lower = yamltree.Without(lower, "repo", "name", "version", "plain_http")
	}
	if sum := yamltree.ValueOf(lower, "sha256"); sum != nil {
		// Another repo alone is a mirror, whose archive has the same checksum.
		for _, key := range []string{"path", "name", "version"} {
			before := yamltree.ValueOf(lower, key)
			if _, after := yamltree.Entry(upper, key); after != nil && (before == nil || m.text(before) != m.text(after)) {
				m.stale[sum] = after
			}
		}
	}
	if yamltree.ValueOf(upper, "repo") != nil {
		lower = yamltree.Without(lower, "path")
	}
	return mergeSection(lower, upper, Settings)
}

// stalePins gives the problem of each addon that is left with a stale sha256. To drop that would unpin the chart in
// silence, and to keep it would name an archive other than the one that the layer asks for.
func (m merger) stalePins(root *yaml.Node) map[string]error {
	problems := map[string]error{}
	for name, body := range yamltree.Pairs(yamltree.ValueOf(root, "addons")) {
		sum := yamltree.ValueOf(yamltree.ValueOf(body, "chart"), "sha256")
		if change := m.stale[sum]; change != nil {
			problems[name.Value] = m.r.At(change).Errorf("this changes the chart that the sha256 at %s pins; "+
				"give its own sha256 here, or `sha256: null` to unpin it", m.r.At(sum))
		}
	}
	return problems
}
