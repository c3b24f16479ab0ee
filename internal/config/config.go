// Package config reads cluster.yml.
package config

import (
	"cmp"
	"errors"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/podnetwork"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/yamltree"
)

// Config is a cluster.yml with its variables expanded and its defaults filled in.
type Config struct {
	File            string
	Name            string
	Context         string
	StateNamespace  string
	ImageRepository string
	StrictReadiness bool
	Provider        yamltree.Word // network.provider, the name of the addon that is the CNI
	PodCIDRs        []netip.Prefix
	AddonPaths      []yamltree.Word
	Addons          []*Addon // sorted by name, including disabled addons
	Warnings        []string
	Variables       []Variable

	root *yaml.Node // the expanded file, or nil
	err  error      // the problems that are no one addon's Err
}

// HostKeys are the top-level keys with which Pharos set up machines. They are ignored with a warning, so that a
// Pharos cluster.yml can still be read.
var HostKeys = []string{
	"hosts", "api", "audit", "authentication", "cloud", "container_runtime", "control_plane", "etcd",
	"kube_proxy", "kubelet", "pod_security_policy", "admission_plugins", "telemetry",
}

// Parse reads a cluster.yml. Even with an error it returns whatever could be read,
// so that the caller can report the addons' own problems together with the file's.
func Parse(file string, data []byte, lookupEnv func(string) (string, bool)) (*Config, error) {
	c := &Config{File: file, Name: "default", StateNamespace: "kube-system"}
	r := &yamltree.Reader{File: file}
	if root := r.Parse(data); root != nil {
		c.read(r, c.withoutHostKeys(r, root), lookupEnv)
	}
	c.err = r.Err()
	return c, c.Err(func(string) bool { return true })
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

// read fills c in from the parsed file.
func (c *Config) read(r *yamltree.Reader, root *yaml.Node, lookupEnv func(string) (string, bool)) {
	expansion := &expander{file: r, lookupEnv: lookupEnv, unset: map[string]*yamltree.Reader{}}
	if !expansion.expandFile(root) {
		return
	}
	c.root, c.Variables = root, expansion.variables
	r.Mapping("the file", root, yamltree.Fields{
		"name":             r.NameTo(&c.Name),
		"context":          r.TextTo(&c.Context),
		"state_namespace":  r.NameTo(&c.StateNamespace),
		"image_repository": repositoryTo(r, &c.ImageRepository),
		"strict_readiness": r.BoolTo(&c.StrictReadiness),
		"network":          func(_ string, node *yaml.Node) { c.readNetwork(r, node) },
		"addon_paths":      r.WordsTo(&c.AddonPaths),
		"addons": func(key string, node *yaml.Node) {
			for name, body := range yamltree.Pairs(r.OpenMapping(key, node, nil)) {
				// An unset variable leaves a gap in its addon, so whatever else seems wrong there may follow from it.
				own := expansion.unset[name.Value]
				a := readAddon(cmp.Or(own, r), name, body)
				if c.Addons = append(c.Addons, a); own != nil {
					a.Err = own.Err()
				}
			}
		},
	})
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

// Reader gives a new reader for the config's nodes, which knows where each was written.
func (c *Config) Reader() *yamltree.Reader { return &yamltree.Reader{File: c.File} }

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

// withoutHostKeys returns root without any of HostKeys, and adds one warning that names the keys it dropped.
func (c *Config) withoutHostKeys(r *yamltree.Reader, root *yaml.Node) *yaml.Node {
	kept := *root
	var ignored []string
	var at manifest.Position
	kept.Content = nil
	for key, value := range yamltree.Pairs(root) {
		if !slices.Contains(HostKeys, key.Value) {
			kept.Content = append(kept.Content, key, value)
			continue
		}
		if ignored = append(ignored, key.Value); len(ignored) == 1 {
			at = r.At(key)
		}
	}
	if len(ignored) == 0 {
		return root
	}
	c.Warnings = append(c.Warnings, at.Errorf("ignoring %s: hosts are not managed here, only addons", strings.Join(ignored, ", ")).Error())
	return &kept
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
		line := c.Provider.Position.Line
		c.Addons = append(c.Addons, &Addon{
			Name: c.Provider.Text, Position: c.Provider.Position, Enabled: true,
			Options: &yaml.Node{Kind: yaml.MappingNode, Line: line},
		})
	case !provider.Enabled:
		r.Errorf(&yaml.Node{Line: provider.Position.Line}, "addon %q is disabled, but network.provider names it", provider.Name)
	}
}
