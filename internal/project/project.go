// Package project is a cluster.yml with its addons' sources, and their rendering to a graph. It talks to no cluster.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/semaphore"

	"example.com/bootstrap/internal/addon"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/podnetwork"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/spelling"
)

// Project is a config and its addons. What it has read never changes, so any number of runs may use it at once.
type Project struct {
	Config *config.Config

	files source.Files
	// loading is a mutex that a context can interrupt. It guards addons, which has those that Load has found sound, by name.
	loading *semaphore.Weighted
	addons  map[string]*addon.Addon
}

// Stdin is the path that stands for standard input.
const Stdin = "-"

// stdinName stands for that path in messages.
const stdinName = "(standard input)"

// Read reads a cluster.yml, but not yet its addons' sources. If stdin is not nil, the path Stdin names it.
// Along with the file's problems it returns what could be read. The project is nil only if there is no file to read.
// A variable that is unset within an addon is not among those problems: Load reports it, if that addon is needed.
func Read(files source.Files, path string, stdin io.Reader, emit event.Sink) (*Project, error) {
	var data []byte
	var err error
	if path == Stdin && stdin != nil {
		path = stdinName
		data, err = source.ReadAll(path, stdin)
	} else {
		data, err = files.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	cfg, _ := config.Parse(path, data, os.LookupEnv)
	for _, warning := range cfg.Warnings {
		emit.Warnf("", nil, "%s", warning)
	}
	return &Project{Config: cfg, files: files, loading: semaphore.NewWeighted(1), addons: map[string]*addon.Addon{}}, cfg.Err(nil)
}

// Loader gives the reader of the addons' sources.
func (p *Project) Loader(cache *download.Cache) addon.Loader {
	return addon.Loader{Config: p.Config, Files: p.files, Cache: cache}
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
