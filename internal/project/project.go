// Package project is a cluster.yml with its addons' sources, and their rendering to a graph. It talks to no cluster.
package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"example.com/bootstrap/internal/addon"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/lockfile"
	"example.com/bootstrap/internal/podnetwork"
	"example.com/bootstrap/internal/sops"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/spelling"
)

// Project is a config and its addons. What it has read never changes, so any number of runs may use it at once.
type Project struct {
	Config *config.Config
	Lock   *lockfile.Lock // nil for a project with no file

	input config.Input
	files source.Files
	// loading is a mutex that a context can interrupt. It guards addons, which has those that Load has found sound, by name.
	loading *semaphore.Weighted
	addons  map[string]*addon.Addon
}

// Read reads a cluster.yml and its layers, but not yet its addons' sources. It gives up on a pipe, and on sops, once ctx has ended.
// Along with the files' problems it returns what could be read. The project is nil only if there is no file to read.
// A variable that is unset within an addon is not among those problems: Load reports it, if that addon is needed.
func Read(ctx context.Context, in config.Input, emit event.Sink) (*Project, error) {
	in.Files.Sops, in.Files.Shared = &sops.Decrypter{}, &source.Shared{}
	p, err := read(ctx, in, emit, nil)
	if p == nil {
		return nil, err
	}
	if p.Lock = findLock(in); !p.IsFleet() {
		p.files.Shared = nil // It keeps its addons itself.
	}
	return p, err
}

// read is Read with the files as they are given. It leaves out the warnings that are known.
func read(ctx context.Context, in config.Input, emit event.Sink, known []string) (*Project, error) {
	p := &Project{input: in, files: in.Files, loading: semaphore.NewWeighted(1), addons: map[string]*addon.Addon{}}
	in.Files = in.Files.Until(ctx) // The project outlives ctx, and so keeps the plain ones.
	cfg, err := source.ReadUntil(ctx, strings.Join(in.Paths, " or "), func() (*config.Config, error) { return config.Load(in) })
	if cfg == nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		if !slices.Contains(known, warning) {
			emit.Warnf("", nil, "%s", warning)
		}
	}
	p.Config = cfg
	return p, cfg.Err(nil)
}

// IsFleet reports whether the config has `clusters`. The project then has no addons itself, and Member gives each cluster's.
func (p *Project) IsFleet() bool { return p.Config.IsFleet }

// Member is Read for one of a fleet's clusters. The members share each file and source, which is read only once, but no variable or secret value.
func (p *Project) Member(ctx context.Context, cluster string, emit event.Sink) (*Project, error) {
	in := p.input
	in.Cluster, in.Files.Sops = cluster, p.files.Sops.Fork()
	member, err := read(ctx, in, emit, p.Config.Warnings)
	if member != nil {
		member.Lock = p.Lock
	}
	return member, err
}

// ForgetFailures has a fleet's members try again the sources that could not be loaded.
func (p *Project) ForgetFailures() { p.files.Shared.ForgetFailures() }

// Installed gives a project with no file, for what the config with that name and state namespace has installed. "" means the default.
func Installed(name, stateNamespace string) (*Project, error) {
	cfg, err := config.Identity(name, stateNamespace)
	return &Project{Config: cfg}, err
}

// WithoutFile gives the project that Installed does for this one's identity.
func (p *Project) WithoutFile() *Project {
	return &Project{Config: &config.Config{Name: p.Config.Name, StateNamespace: p.Config.StateNamespace, ClusterID: p.Config.ClusterID}}
}

// HasFile reports whether the project has a cluster.yml. One that has none has no addons to load.
func (p *Project) HasFile() bool { return p.loading != nil }

// Loader gives the reader of the sources of an addon that is being removed, which a stale lock file doesn't stop.
func (p *Project) Loader(cache *download.Cache) addon.Loader {
	return p.loader(cache, p.Lock.Prefer(cache.Warn))
}

func (p *Project) loader(cache *download.Cache, pins func(addon string) download.Pins) addon.Loader {
	if p.Config.Cluster != "" && cache != nil {
		cache = cache.With(cache.Pins)
		cache.PerLogin = true
	}
	return addon.Loader{Config: p.Config, Files: p.files, Cache: cache, Pins: pins}
}

// OfflineContext stands in for a cluster: one with the config's pod network, if it names one.
func (p *Project) OfflineContext(choice Choice) addon.RenderContext {
	offline := addon.OfflineContext()
	if offline.Chosen = choice.Has; len(p.Config.PodCIDRs) > 0 {
		offline.PodCIDRs = podnetwork.Strings(p.Config.PodCIDRs)
	}
	return offline
}

// Choice picks the addons of a run. The zero value picks all.
type Choice struct{ Only, Skip []string }

// Has reports whether an addon, listed in the config or only recorded, is part of the run.
func (c Choice) Has(addon string) bool {
	return (len(c.Only) == 0 || slices.Contains(c.Only, addon)) && !slices.Contains(c.Skip, addon)
}

// Check fails for each name that the config doesn't list. One cluster of a fleet need not list any: see CheckAmong.
func (c Choice) Check(cfg *config.Config) error {
	if cfg.Cluster != "" {
		return nil
	}
	return c.CheckAmong(cfg.File, cfg.AddonNames())
}

// CheckAmong fails for each name that is not among those that a file lists.
func (c Choice) CheckAmong(file string, listed []string) error {
	var problems []error
	for _, name := range slices.Concat(c.Only, c.Skip) {
		if !slices.Contains(listed, name) {
			problems = append(problems, fmt.Errorf("%s lists no addon %q%s", file, name, spelling.Hint(name, listed)))
		}
	}
	return errors.Join(problems...)
}

// NewCache gives the download cache in dir, or in the user's cache folder for "". It reports through emit.
func NewCache(dir string, offline bool, emit event.Sink) *download.Cache {
	return &download.Cache{Dir: cmp.Or(dir, download.DefaultDir()), Offline: offline, Info: emit.Messages(event.TypeInfo), Warn: emit.Messages(event.TypeWarning)}
}
