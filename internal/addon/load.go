package addon

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"

	"bootstrap/internal/config"
	"bootstrap/internal/manifest"
	"bootstrap/internal/source"
	"bootstrap/internal/spelling"
	"bootstrap/internal/yamltree"
)

// Addon is an enabled addon with its files read. Only its templates wait for the cluster's facts.
type Addon struct {
	entry      *config.Addon
	definition *Definition // empty for an addon defined in place
	isProvider bool
	options    map[string]any
	resources  *resources
	objects    []*manifest.Object
}

// Name is the addon's key in cluster.yml.
func (a *Addon) Name() string { return a.entry.Name }

// NeedsPodCIDR reports whether the addon works only where each node is given a pod CIDR.
func (a *Addon) NeedsPodCIDR() bool { return a.definition.needsPodCIDR }

// UsesPodCIDRs reports whether the cluster's pod network can matter to the addon: only a template can ask for it.
func (a *Addon) UsesPodCIDRs() bool { return a.NeedsPodCIDR() || len(a.resources.rendered) > 0 }

// Load reads every enabled addon of a config. It returns those that are sound, and the problems of the rest.
func Load(cfg *config.Config) ([]*Addon, error) {
	catalog, err := NewCatalog(cfg)
	problems := []error{err}
	var loaded []*Addon
	for _, entry := range cfg.Addons {
		if !entry.Enabled {
			continue
		}
		a := &Addon{entry: entry, isProvider: entry.Name == cfg.Provider.Text}
		if err := a.load(cfg, catalog); err != nil {
			problems = append(problems, err)
		} else {
			loaded = append(loaded, a)
		}
	}
	return loaded, errors.Join(problems...)
}

func (a *Addon) load(cfg *config.Config, catalog *Catalog) (err error) {
	if a.definition, err = catalog.Definition(a.entry.Name); err != nil {
		return err
	}
	r := &yamltree.Reader{File: cfg.File}
	var problems []error
	if a.definition != nil {
		problems = append(problems, a.loadDefined(r))
	} else {
		a.definition, a.resources = &Definition{}, &resources{}
		problems = append(problems, a.loadInPlace(r, cfg, catalog))
	}
	for _, node := range a.entry.Objects {
		problems = append(problems, a.add(manifest.FromValue(cfg.File, node, r.Value(node))))
	}
	return errors.Join(append(problems, r.Err())...)
}

func (a *Addon) loadInPlace(r *yamltree.Reader, cfg *config.Config, catalog *Catalog) error {
	entry := a.entry
	if len(entry.Manifests)+len(entry.Kustomize)+len(entry.Objects) == 0 {
		// A misspelt source is the better explanation, where there is one.
		sources := slices.Concat([]string{"manifests", "kustomize", "objects"}, config.ReservedKeys)
		misspelt := false
		for key := range yamltree.Pairs(entry.Options) {
			misspelt = misspelt || spelling.Nearest(key.Value, sources) != ""
		}
		if !misspelt || spelling.Nearest(entry.Name, catalog.Names()) != "" {
			return entry.Position.Errorf("addon %q has no definition, and no manifests, kustomize or objects of its own%s",
				entry.Name, spelling.Hint(entry.Name, catalog.Names()))
		}
	}
	for key := range yamltree.Pairs(entry.Options) {
		unknownAddonKey(r, entry.Name, key, nil)
	}
	var problems []error
	for _, path := range entry.Manifests {
		problems = append(problems, a.addManifests(path, cfg.Path))
	}
	for _, dir := range entry.Kustomize {
		problems = append(problems, at(dir.Position, a.add(source.Kustomize(cfg.Path(dir.Text)))))
	}
	return errors.Join(problems...)
}

func (a *Addon) loadDefined(r *yamltree.Reader) (err error) {
	d := a.definition
	if sources := slices.Concat(a.entry.Manifests, a.entry.Kustomize); len(sources) > 0 {
		return sources[0].Position.Errorf("addon %q is defined in %s, so it takes no manifests or kustomize; "+
			"extend it with `objects`, or give your addon another name", d.Name, d.Dir)
	}
	if a.isProvider && d.BuiltIn && !d.cni {
		return a.entry.Position.Errorf("network.provider names %q, which is not a CNI", d.Name)
	}
	a.resources, err = d.readResources()
	problems := []error{err}
	a.objects = a.resources.plain
	for _, path := range d.manifests {
		problems = append(problems, a.addManifests(path, func(p string) string { return filepath.Join(d.Dir, p) }))
	}
	a.options = readOptions(r, d.Name, a.entry.Options, d.schema)
	for _, name := range d.objectOptions {
		list, _ := a.options[name.Text].([]any)
		for i := 0; i < len(list) && r.Err() == nil; i++ {
			node := descend(a.entry.Options, []string{name.Text, strconv.Itoa(i)})
			problems = append(problems, a.add(manifest.FromValue(r.File, node, runtime.DeepCopyJSONValue(list[i]))))
		}
	}
	declareAbsent(a.options, d.schema, 0)
	return errors.Join(problems...)
}

func (a *Addon) addManifests(path yamltree.Word, resolve func(string) string) error {
	file := path.Text
	if !source.IsURL(file) {
		file = resolve(file)
	}
	return at(path.Position, a.add(source.Manifests(file, true)))
}

func (a *Addon) add(objects []*manifest.Object, err error) error {
	a.objects = append(a.objects, objects...)
	return err
}

func (a *Addon) namespace() string { return cmp.Or(a.entry.Namespace, a.definition.Namespace) }

// at gives an error that has no position that of the line which led to it.
func at(position manifest.Position, err error) error {
	if _, placed := errors.AsType[*manifest.Problem](err); placed || err == nil {
		return err
	}
	return position.Errorf("%v", err)
}
