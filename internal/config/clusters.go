package config

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/bootstrap/internal/merge"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/yamltree"
)

// Cluster is an entry of `clusters`, as far as choosing and ordering need it. The rest of the entry is a layer, which Input.Cluster reads.
type Cluster struct {
	Name   string
	Wave   int
	Labels map[string]string
}

// clusterName leaves out the characters of a glob, and all that would need quotes in a shell or in JSON.
var clusterName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// clusterEntry is what one file says of one cluster.
type clusterEntry struct {
	file string
	name *yaml.Node
	body *yaml.Node
}

// clusterEntries gives each cluster's entries, the lowest first. It is nil if no layer has the key `clusters`.
func (l *loader) clusterEntries() (entries map[string][]clusterEntry) {
	var key *yaml.Node
	for _, layer := range l.layers {
		if layer.clusters == nil {
			continue
		}
		// A null removes nothing here. A file whose last entry is commented out must not fall to the current context.
		if key = layer.clusters; entries == nil {
			entries = map[string][]clusterEntry{}
		}
		for name, body := range yamltree.Pairs(l.r.OpenMapping("clusters", layer.clusters, nil)) {
			switch {
			case !clusterName.MatchString(name.Value):
				l.r.Errorf(name, "the name of a cluster must be at most 63 letters, digits, dots, hyphens and underscores, and start with a letter or digit")
			case yamltree.IsNull(body) && entries[name.Value] != nil:
				delete(entries, name.Value)
			default:
				entries[name.Value] = append(entries[name.Value], clusterEntry{layer.file, name, body})
			}
		}
	}
	if entries != nil && len(entries) == 0 && l.r.Err() == nil {
		l.r.Errorf(key, "clusters lists no cluster")
	}
	return entries
}

// readClusters gives every cluster, sorted by wave and name.
func (l *loader) readClusters(entries map[string][]clusterEntry) []Cluster {
	var clusters []Cluster
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		clusters = append(clusters, l.listCluster(entries[name]))
	}
	l.mergeVars()
	slices.SortStableFunc(clusters, func(a, b Cluster) int { return cmp.Compare(a.Wave, b.Wave) })
	return clusters
}

// listCluster reads a cluster's wave and labels with the `vars` of the shared layers and of its entries.
// It reads no further file, as only the clusters that are chosen need have theirs, and the keys to them.
func (l *loader) listCluster(entries []clusterEntry) Cluster {
	shared := l.layers
	defer func() { l.layers = shared }()
	for _, entry := range entries {
		_, vars := yamltree.Entry(entry.body, "vars")
		l.layers = append(slices.Clip(l.layers), &layer{vars: vars})
	}
	l.mergeVars()
	return l.readCluster(entries)
}

// readCluster reads a cluster's wave and labels with the variables as they are now.
func (l *loader) readCluster(entries []clusterEntry) Cluster {
	var wave, labels *yaml.Node
	for _, entry := range entries {
		if _, own := yamltree.Entry(entry.body, "wave"); own != nil {
			wave = own
		}
		if _, own := yamltree.Entry(entry.body, "labels"); own != nil {
			labels = yamltree.Merge(labels, l.expander.Inline(own), merge.Settings)
		}
	}
	cluster := Cluster{Name: entries[0].name.Value, Wave: 1, Labels: l.readLabels(labels)}
	if !yamltree.IsNull(wave) {
		wave = l.expander.Inline(wave)
		l.expander.Expand(wave, l.r, "")
		l.r.CountTo(&cluster.Wave, math.MaxInt16)("wave", wave)
	}
	return cluster
}

// checkListed reports a cluster whose files have changed a variable of its wave or labels since it was chosen by those.
func (l *loader) checkListed(listed Cluster, entries []clusterEntry) {
	if now := l.readCluster(entries); now.Wave != listed.Wave || !maps.Equal(now.Labels, listed.Labels) {
		l.r.Errorf(entries[0].name, "a file of cluster %s changes a variable that its wave or labels use; set that variable in the entry's own `vars`", listed.Name)
	}
}

func (l *loader) readLabels(node *yaml.Node) map[string]string {
	labels := map[string]string{}
	if yamltree.IsNull(node) {
		return labels
	}
	l.expander.Expand(node, l.r, "")
	for key, value := range yamltree.Pairs(l.r.OpenMapping("labels", node, nil)) {
		if yamltree.IsNull(value) {
			continue
		}
		labels[key.Value] = l.r.Text("a label", value)
		// No selector could name it.
		if problems := slices.Concat(validation.IsQualifiedName(key.Value), validation.IsValidLabelValue(labels[key.Value])); len(problems) > 0 {
			l.r.Errorf(key, "the label %s is not valid: %s", key.Value, strings.Join(problems, "; "))
		}
	}
	return labels
}

// addClusterLayers puts one cluster's entries, and the files that they extend, over the shared layers. It returns those layers.
func (l *loader) addClusterLayers(entries []clusterEntry) []*layer {
	shared := len(l.layers)
	for _, entry := range entries {
		body := l.r.OpenMapping("cluster "+entry.name.Value, entry.body, nil)
		own := l.sortKeys(&layer{file: entry.file}, yamltree.Without(body, "wave", "labels"))
		l.layers = append(l.layers, own)
		l.readBeneath(own, nil)
	}
	for _, layer := range l.layers[shared:] {
		if layer.clusters != nil {
			l.r.Errorf(layer.clusters, "`clusters` can't stand in a cluster's own layer")
		}
	}
	return l.layers[shared:]
}

// checkAddress reports a cluster whose own layers don't say where it is. It would fall to the current context, or to another cluster's.
func (l *loader) checkAddress(name *yaml.Node, own []*layer) {
	c, isNamed := l.config, false
	for key, value := range map[string]string{"context": c.Context, "kubeconfig": c.Kubeconfig} {
		if !slices.ContainsFunc(own, func(one *layer) bool { return yamltree.ValueOf(one.root, key) != nil }) {
			continue
		}
		if node := yamltree.ValueOf(c.root, key); node != nil {
			if isNamed = true; value == "" && l.r.Err() == nil {
				l.r.Errorf(node, "%s is empty", key)
			} else if strings.Contains(value, "\n") {
				l.r.Errorf(node, "%s has several lines; `kubeconfig` takes a path, and `context` a name", key)
			}
		}
	}
	if !isNamed {
		l.r.Errorf(name, "cluster %s needs a `context` or a `kubeconfig` of its own", name.Value)
	}
}

// clusterIDTo returns a field reader for cluster_id. An empty one, as from a variable, would turn the guard off in silence.
func clusterIDTo(r *yamltree.Reader, to *string) func(string, *yaml.Node) {
	return func(key string, node *yaml.Node) {
		if *to = r.Text(key, node); *to == "" {
			r.Errorf(node, "%s is empty; it takes the UID of the namespace kube-system", key)
		}
	}
}

// parseForCluster parses a layer once for the whole fleet, and gives a copy that lacks the other clusters' entries.
// To parse them all for each cluster would take time that grows with the square of their number.
func (l *loader) parseForCluster(r *yamltree.Reader, data []byte) *yaml.Node {
	type parsedKey string
	root, err := source.Once(l.Files, parsedKey(r.File), func(source.Files) (*yaml.Node, error) {
		own := r.Fresh()
		return own.Parse(data), own.Err()
	})
	if r.Add(err); root == nil {
		return nil
	}
	pruned := *root
	pruned.Content = slices.Clone(root.Content)
	if clusters := yamltree.ValueOf(root, "clusters"); clusters != nil && clusters.Kind == yaml.MappingNode {
		own := yamltree.EmptyLike(clusters)
		if name, body := yamltree.Entry(clusters, l.Cluster); name != nil {
			own.Content = []*yaml.Node{name, body}
		}
		pruned.Content[slices.Index(pruned.Content, clusters)] = own
	}
	return yamltree.Copy(&pruned)
}
