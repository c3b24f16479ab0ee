package config

import (
	"io"
	"os"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/merge"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/variables"
	"example.com/bootstrap/internal/yamltree"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// StdinName stands for that path in messages.
const StdinName = "(standard input)"

// Input names a config.
type Input struct {
	// Paths are the files of -c, at least one. Each is a layer over those before it.
	Paths []string
	// Vars are the variables of --var, which win over all others.
	Vars map[string]string
	// Cluster names the entry of `clusters` to put over the files. Without it, a config that has that key gives only its Clusters.
	Cluster string

	Files     source.Files
	Stdin     io.Reader                   // what the path Stdin names, if not nil
	LookupEnv func(string) (string, bool) // nil means os.LookupEnv

	// Skim is for a caller that wants only names, and must neither wait nor run a program. Files are then taken as
	// they are stored, and one that is not a regular file, or can't be read, is taken as empty.
	Skim bool
}

// loader reads the files of one config.
type loader struct {
	Input
	config   *Config
	r        *yamltree.Reader // has the problems that are no one addon's
	expander *variables.Expander
	// unset has the problems of each addon that lacks a variable or a file, by the addon's name.
	unset map[string]*yamltree.Reader

	layers       []*layer // the lowest first
	chosenPaths  []chosenPath
	isIncomplete bool // a file that may set anything could not be read
}

func newLoader(in Input) *loader {
	if in.LookupEnv == nil {
		in.LookupEnv = os.LookupEnv
	}
	c := &Config{Name: defaultName, StateNamespace: defaultStateNamespace, History: defaultHistory, files: &yamltree.FileSet{}, origins: variables.Origins{}, sops: in.Files.Sops}
	r := c.Reader()
	expander := variables.NewExpander(variables.Input{Overrides: in.Vars, LookupEnv: in.LookupEnv, Resolve: in.Files.Follow, ReadFile: in.read}, r, c.origins)
	return &loader{Input: in, config: c, r: r, expander: expander, unset: map[string]*yamltree.Reader{}}
}

// Load reads a config and its layers. Even with an error it returns whatever could be read, so that the caller can
// report the addons' own problems together with the files'. The config is nil only if one of in.Paths can't be read.
func Load(in Input) (*Config, error) {
	l := newLoader(in)
	var named []*layer
	for _, path := range in.Paths {
		isStdin := path == Stdin && in.Stdin != nil
		if isStdin {
			path = StdinName
		}
		found := l.find(path)
		if found == nil {
			var file source.File
			var err error
			if isStdin {
				file, err = in.readStdin()
			} else {
				file, err = in.read(path)
			}
			if err != nil {
				return nil, err
			}
			found = l.parseLayer(path, file)
			l.layers = append(l.layers, found)
		}
		named = append(named, found)
	}
	return l.load(named)
}

// Parse is Load for one file whose content is at hand.
func Parse(file string, data []byte, lookupEnv func(string) (string, bool)) (*Config, error) {
	l := newLoader(Input{LookupEnv: lookupEnv})
	only := l.parseLayer(file, source.File{Data: data})
	l.layers = []*layer{only}
	return l.load([]*layer{only})
}

// load takes the layers that the user has named through every step.
func (l *loader) load(named []*layer) (*Config, error) {
	c := l.config
	c.File = named[len(named)-1].file
	l.r.File = c.File
	for _, top := range named {
		l.readBeneath(top, nil)
	}
	entries, shared := l.clusterEntries(), len(l.layers)
	if entries != nil && l.Cluster == "" {
		if c.Clusters, c.IsFleet = l.readClusters(entries), true; !l.Skim {
			c.Variables, c.err = l.expander.Uses(), l.r.Err()
			return c, c.err
		}
	}
	c.Cluster = l.Cluster
	var listed Cluster
	if len(entries[l.Cluster]) > 0 {
		listed = l.listCluster(entries[l.Cluster])
	}
	own := l.addClusterLayers(entries[l.Cluster])
	l.readVarsFiles()
	// Without one of its files the config would seem to have many problems that it has not.
	if !l.isIncomplete || l.Skim {
		l.checkChosenPaths()
		root, stalePins := l.merged(l.layers)
		l.checkAgreement(named, l.layers[:shared])
		l.expandConfig(root)
		l.expander.CheckDefined()
		for addon, problem := range stalePins {
			l.unsetIn(addon).Add(problem)
		}
		if l.expander.IsOverLimit() {
			l.r.Errorf(root, "%s", variables.OverLimit)
		} else {
			c.read(l.r, root, l.unset)
		}
		if len(own) > 0 {
			l.checkAddress(entries[l.Cluster][0].name, own)
			l.checkListed(listed, entries[l.Cluster])
		}
	}
	c.Variables, c.err = l.expander.Uses(), l.r.Err()
	return c, c.Err(func(string) bool { return true })
}

// merged gives layers as one tree, in which the variables that are text have yet to be expanded. That way a
// variable matters only if the value that uses it is not overridden. It also gives the problem of each addon whose
// chart has a checksum that was written for another chart.
func (l *loader) merged(layers []*layer) (root *yaml.Node, stalePins map[string]error) {
	var roots []*yaml.Node
	for _, layer := range layers {
		roots = append(roots, l.expander.Inline(layer.root))
	}
	return merge.Layers(roots, l.r, l.expander.Peek, CommonKeys())
}
