// Package project is a cluster.yml with its addons' sources, and their rendering to a graph. It talks to no cluster.
package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/semaphore"

	"example.com/bootstrap/internal/addon"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/podnetwork"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/spelling"
)

// Project is a config and its addons. What it has read never changes, so any number of runs may use it at once.
type Project struct {
	Config *config.Config

	files source.Files
	// loading is a mutex that a context can interrupt. It guards addons, which is nil until Load has succeeded.
	loading *semaphore.Weighted
	addons  []*addon.Addon
}

// Stdin is the path that stands for standard input.
const Stdin = "-"

// stdinName stands for that path in messages.
const stdinName = "(standard input)"

// Read reads a cluster.yml, but not yet its addons' sources. If stdin is not nil, the path Stdin names it.
// Along with the file's problems it returns what could be read. The project is nil only if there is no file to read.
func Read(files source.Files, path string, stdin io.Reader, emit event.Sink) (*Project, error) {
	var data []byte
	var err error
	dir := filepath.Dir(path)
	if path == Stdin && stdin != nil {
		path = stdinName
		data, err = source.ReadAll(path, stdin)
	} else {
		data, err = files.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	cfg, err := config.Parse(path, dir, data, os.LookupEnv)
	for _, warning := range cfg.Warnings {
		emit.Warnf("", nil, "%s", warning)
	}
	return &Project{Config: cfg, files: files, loading: semaphore.NewWeighted(1)}, err
}

// Loader gives the reader of the addons' sources.
func (p *Project) Loader(cache *download.Cache) addon.Loader {
	return addon.Loader{Config: p.Config, Files: p.files, Cache: cache}
}

// Load gives the enabled addons. The first call that succeeds reads their sources, and checks all that can be
// checked without a cluster, so that those problems show at once and before any write.
func (p *Project) Load(ctx context.Context, cache *download.Cache, choice Choice) ([]*addon.Addon, error) {
	// Only a wait for another caller ends with ctx. Without one, the problems in the files show even after a timeout.
	if !p.loading.TryAcquire(1) {
		if err := p.loading.Acquire(ctx, 1); err != nil {
			return nil, err
		}
	}
	defer p.loading.Release(1)
	choiceErr := choice.Check(p.Config)
	if p.addons != nil {
		return p.addons, failure.Input(choiceErr)
	}
	addons, loadErr := p.Loader(cache).LoadEnabled(ctx)
	stacks, renderErr := addon.Check(addons, p.OfflineContext(choice).ClusterInfo)
	_, graphErr := graph.Build(stacks, graph.Discovery{}, choice.Has)
	if err := errors.Join(choiceErr, loadErr, renderErr, graphErr); err != nil {
		return nil, failure.Input(err)
	}
	p.addons = addons
	return addons, nil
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

// Check fails for each name that the config doesn't list.
func (c Choice) Check(cfg *config.Config) error {
	var problems []error
	for _, name := range slices.Concat(c.Only, c.Skip) {
		if cfg.Addon(name) == nil {
			problems = append(problems, fmt.Errorf("%s lists no addon %q%s", cfg.File, name, spelling.Hint(name, cfg.AddonNames())))
		}
	}
	return errors.Join(problems...)
}

// NewCache gives the download cache in dir, or in the user's cache folder for "". It reports through emit.
func NewCache(dir string, offline bool, emit event.Sink) *download.Cache {
	return &download.Cache{Dir: cmp.Or(dir, download.DefaultDir()), Offline: offline, Info: emit.Messages(event.TypeInfo), Warn: emit.Messages(event.TypeWarning)}
}
