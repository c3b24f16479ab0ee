// Package config reads cluster.yml: its layers, its variables and its keys.
package config

import (
	"errors"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/podnetwork"
	"example.com/bootstrap/internal/sops"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/variables"
	"example.com/bootstrap/internal/yamltree"
)

const (
	defaultName           = "default"
	defaultStateNamespace = "kube-system"
	defaultHistory        = 10
	// maxHistory keeps the list of an addon's revisions within one Secret.
	maxHistory = 100
)

// Config is a cluster.yml with its layers merged, its variables expanded and its defaults filled in.
type Config struct {
	File            string // the topmost layer
	Name            string
	Context         string
	Kubeconfig      string // a path; only a cluster of a fleet has one
	ClusterID       string // the UID that kube-system must have, or ""
	StateNamespace  string
	ImageRepository string
	StrictReadiness bool
	History         int // how many revisions of each addon are kept
	HelmReleases    bool
	Provider        yamltree.Word // network.provider, the name of the addon that is the CNI
	PodCIDRs        []netip.Prefix
	AddonPaths      []yamltree.Word
	Addons          []*Addon // sorted by name, including disabled addons
	Warnings        []string
	Variables       []variables.Use
	VariableNames   []string // those that the layers set

	// IsFleet says that the config has `clusters`, and that none was asked for. It then has those, its File and its Warnings, and no more.
	IsFleet  bool
	Clusters []Cluster
	// Cluster is the name of the entry of `clusters` that this config is for, or "".
	Cluster string

	sops    *sops.Decrypter // it also decrypts the addons' files
	files   *yamltree.FileSet
	origins variables.Origins
	root    *yaml.Node // the merged and expanded layers, or nil
	err     error      // the problems that are no one addon's Err
}

// Identity gives a config that has only a name and a state namespace. "" means the default.
func Identity(name, stateNamespace string) (*Config, error) {
	c, r := &Config{Name: defaultName, StateNamespace: defaultStateNamespace}, &yamltree.Reader{}
	if name != "" {
		validNameTo(r, &c.Name)("the config's name", &yaml.Node{Kind: yaml.ScalarNode, Value: name})
	}
	if stateNamespace != "" {
		validNameTo(r, &c.StateNamespace)("the state namespace", &yaml.Node{Kind: yaml.ScalarNode, Value: stateNamespace})
	}
	return c, r.Err()
}

// HostKeys are the top-level keys with which Pharos set up machines. They are ignored with a warning, so that a
// Pharos cluster.yml can still be read.
var HostKeys = []string{
	"hosts", "api", "audit", "authentication", "cloud", "container_runtime", "control_plane", "etcd",
	"kube_proxy", "kubelet", "pod_security_policy", "admission_plugins", "telemetry",
}

// Err gives the problems of the file as a whole, and the Err of each enabled addon that chosen accepts. A nil chosen accepts none.
func (c *Config) Err(chosen func(addon string) bool) error {
	var problems []error
	for _, a := range c.Addons {
		if a.Enabled && chosen != nil && chosen(a.Name) {
			problems = append(problems, a.Err)
		}
	}
	return errors.Join(append(problems, c.err)...)
}

// read fills c in from the merged and expanded layers. unset has the problems that are each addon's own, by its name.
func (c *Config) read(r *yamltree.Reader, root *yaml.Node, unset map[string]*yamltree.Reader) {
	c.root = root
	fields := yamltree.Fields{
		// These have been taken out of each layer, and are here to be suggested for a misspelt key.
		"extends": nil, "vars": nil, "vars_files": nil, "clusters": nil,

		"name":             validNameTo(r, &c.Name),
		"context":          r.TextTo(&c.Context),
		"cluster_id":       clusterIDTo(r, &c.ClusterID),
		"state_namespace":  validNameTo(r, &c.StateNamespace),
		"image_repository": repositoryTo(r, &c.ImageRepository),
		"strict_readiness": r.BoolTo(&c.StrictReadiness),
		"history":          r.CountTo(&c.History, maxHistory),
		"helm_releases":    r.BoolTo(&c.HelmReleases),
		"network":          func(_ string, node *yaml.Node) { c.readNetwork(r, node) },
		"addon_paths":      r.WordsTo(&c.AddonPaths),
		"addons": func(key string, node *yaml.Node) {
			for name, body := range yamltree.Pairs(r.OpenMapping(key, node, nil)) {
				// An unset variable leaves a gap in its addon, so whatever else seems wrong there may follow from it.
				if own := unset[name.Value]; own.Err() == nil {
					c.Addons = append(c.Addons, readAddon(r, name, body))
				} else {
					a := readAddon(own, name, body)
					a.Err, c.Addons = own.Err(), append(c.Addons, a)
				}
			}
		},
	}
	if c.Cluster != "" {
		fields["kubeconfig"] = func(key string, node *yaml.Node) {
			if word := r.Word(key, node); word.Text != "" {
				c.Kubeconfig = Path(word)
			}
		}
		for _, key := range []string{"wave", "labels"} {
			fields[key] = func(key string, node *yaml.Node) {
				r.Errorf(node, "%s must stand in the cluster's own entry under `clusters`", key)
			}
		}
	}
	r.Mapping("the file", root, fields)
	c.enableProvider(r)
	slices.SortFunc(c.Addons, func(a, b *Addon) int { return strings.Compare(a.Name, b.Name) })
	c.checkNeeds(r)
	if len(c.Addons) == 0 && r.Err() == nil {
		r.Errorf(root, "the file lists no addon; add one under `addons:` (`bootstrap addons` lists the built-in ones)")
	}
}

// Path gives the file that a word names. A relative path starts from the file that wrote the word.
func Path(word yamltree.Word) string {
	return source.Resolve(filepath.Dir(word.Position.File), word.Text)
}

// Follow is Path, but .. leads out of a symbolic link's target. Path must keep its meaning for the keys that have always used it.
func Follow(files source.Files, word yamltree.Word) string {
	return files.Follow(filepath.Dir(word.Position.File), word.Text)
}

// Reader gives a new reader for the config's nodes, which knows where each was written.
func (c *Config) Reader() *yamltree.Reader { return &yamltree.Reader{File: c.File, Files: c.files} }

// Addon returns the addon with that name, or nil.
func (c *Config) Addon(name string) *Addon {
	if i := slices.IndexFunc(c.Addons, func(a *Addon) bool { return a.Name == name }); i >= 0 {
		return c.Addons[i]
	}
	return nil
}

// AddonNames lists the names of all addons, including disabled ones.
func (c *Config) AddonNames() []string {
	var names []string
	for _, a := range c.Addons {
		names = append(names, a.Name)
	}
	return names
}

func (c *Config) readNetwork(r *yamltree.Reader, node *yaml.Node) {
	r.Mapping("network", node, yamltree.Fields{
		"provider": func(key string, value *yaml.Node) {
			r.NameTo(&c.Provider.Text)(key, value)
			c.Provider.Position = r.At(value)
		},
		"pod_network_cidr": func(key string, value *yaml.Node) {
			var err error
			if c.PodCIDRs, err = podnetwork.Parse(r.Text(key, value)); err != nil {
				r.Errorf(value, "%s: %v", key, err)
			}
		},
	})
}

// enableProvider adds the addon that network.provider names, if the file does not list it. It reports a provider
// that is listed and disabled.
func (c *Config) enableProvider(r *yamltree.Reader) {
	if c.Provider.Text == "" {
		return
	}
	switch provider := c.Addon(c.Provider.Text); {
	case provider == nil:
		line := yamltree.ValueOf(yamltree.ValueOf(c.root, "network"), "provider").Line
		c.Addons = append(c.Addons, &Addon{
			Name: c.Provider.Text, Position: c.Provider.Position, Enabled: true,
			Options: &yaml.Node{Kind: yaml.MappingNode, Line: line},
		})
	case !provider.Enabled:
		r.Add(provider.Position.Errorf("addon %q is disabled, but network.provider names it", provider.Name))
	}
}
