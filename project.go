package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/source"
)

// Project is a cluster.yml with its addons. It never changes, so it may be used on any number of clusters at once.
type Project struct {
	project *project.Project
	options []Option
	// configErr holds the problems of cluster.yml itself and of the chosen addons' variables. Only WithLazySources gives out a project that has any.
	configErr error
	// checkout is the absolute path of the folder whose git commit a revision notes, or "" if the config is not on disk.
	checkout string
}

// Load reads a cluster.yml and its addons' sources, and checks them. Only a chart's templates are left for the run,
// as they may need the cluster. Load downloads remote manifests and charts into the cache.
//
// [WithLayers] puts further files over the one at path. A variable comes from [WithVar], or else from the files, or else from the environment.
//
// Under [WithOnly] or [WithSkip], a problem in an addon that is not chosen is only a warning.
//
// If NAME.lock lies beside the last file NAME.yml, it is obeyed.
//
// Of a config with `clusters`, Load reads only the list of those. Each run of a [Fleet] checks the ones that it has chosen.
//
// The options also hold for every run of the project.
func Load(ctx context.Context, path string, options ...Option) (*Project, error) {
	return load(ctx, source.Files{}, path, options)
}

// LoadFS is [Load] for a config in a file system, such as an embedded one. Every path that the config names must be in it too, and so must its lock.
// Embed a folder with the prefix all:, or Go leaves out files such as a chart's _helpers.tpl.
func LoadFS(ctx context.Context, fsys fs.FS, path string, options ...Option) (*Project, error) {
	if fsys == nil {
		return nil, newInputError(ctx, errors.New("LoadFS needs a file system, and got nil"))
	}
	return load(ctx, source.Files{FS: fsys}, path, options)
}

func load(ctx context.Context, files source.Files, path string, options []Option) (*Project, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, newInputError(ctx, err)
	}
	paths := append([]string{cmp.Or(path, "cluster.yml")}, s.layers...)
	read, configErr := project.Read(ctx, config.Input{Paths: paths, Vars: s.vars, Files: files, Stdin: s.stdin}, s.emit)
	if read == nil {
		return nil, newInputError(ctx, configErr)
	}
	if configErr = read.Config.Err(s.run.Choice.Has); configErr != nil {
		read.Config.Teach(s.run.Secrets)
	}
	p := &Project{project: read, options: slices.Clone(options), configErr: s.redacted(configErr)}
	if files.FS == nil && read.Config.File != config.StdinName {
		p.checkout, _ = filepath.Abs(filepath.Dir(read.Config.File)) // Without a working folder, revisions only lack their commit.
	}
	if s.lazySources || read.IsFleet() {
		return p, newInputError(ctx, p.configErr)
	}
	if err := p.Check(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

var errNotLoaded = errors.New("the project is empty; get one from Load or LoadFS")

func (p *Project) isLoaded() bool { return p != nil && p.project != nil }

// Check reads and checks the addons' sources, if [WithLazySources] has put that off. It needs no cluster.
// Its error also has the problems that Load found in cluster.yml. Under `clusters` it checks every cluster.
func (p *Project) Check(ctx context.Context) error {
	if !p.isLoaded() {
		return newInputError(ctx, errNotLoaded)
	}
	if p.project.IsFleet() {
		return p.checkClusters(ctx)
	}
	s, err := newSettings(p.options)
	if err == nil && p.project.HasFile() {
		_, err = p.project.Load(ctx, project.Use{Cache: s.cache(), Choice: s.run.Choice, Emit: s.emit, Timeout: cmp.Or(s.run.Timeout, DefaultTimeout), Secrets: s.run.Secrets})
	}
	return newInputError(ctx, s.redacted(errors.Join(p.project.Config.Err(nil), err)))
}

// KubeContext gives the kubeconfig context that the config's `context` key names, or "".
// [Project.On] doesn't look at it: the caller chooses the cluster.
func (p *Project) KubeContext() string {
	if !p.isLoaded() {
		return ""
	}
	return p.project.Config.Context
}

// On binds the project to a cluster. It sends no request, and leaves config as it is.
//
// The options come after those of [Load], and hold for every run on the cluster.
func (p *Project) On(config *rest.Config, options ...Option) (*Cluster, error) {
	switch {
	case !p.isLoaded():
		return nil, newInputError(context.Background(), errNotLoaded)
	case p.configErr != nil:
		return nil, newInputError(context.Background(), p.configErr)
	case p.project.IsFleet():
		return nil, newInputError(context.Background(), errors.New("the config has `clusters`, so it is not for one cluster; use Project.Fleet"))
	case config == nil:
		return nil, newInputError(context.Background(), errNoCluster)
	}
	return &Cluster{project: p.project, config: rest.CopyConfig(config), options: slices.Concat(p.options, options), checkout: p.checkout}, nil
}
