// Package addon reads addon definitions, and renders the addons of a cluster.yml to stacks.
package addon

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"text/template"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/condition"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/yamltree"
)

const (
	definitionFile = "addon.yml"
	resourcesDir   = "resources"
	templateSuffix = ".tmpl"
	patchesFile    = "patches.yml.tmpl"
	editsFile      = "edits.yml.tmpl"
	valuesFile     = "values.yml.tmpl"
)

// Definition is an addon folder, built in or a user's.
type Definition struct {
	Name        string
	Description string
	Version     string
	Namespace   string
	Dir         string // as shown in messages
	BuiltIn     bool

	cni           bool
	needsPodCIDR  bool
	waitFor       []condition.Condition
	schema        *jsonschema.Schema
	objectOptions []yamltree.Word
	sources       config.Sources
	edits         []config.Edit
	images        []yamltree.Word
	message       string
	folder        folder
}

// read fills in the definition from its addon.yml.
func (d *Definition) read() error {
	r := &yamltree.Reader{File: path.Join(d.Dir, definitionFile)}
	data, err := d.readFile(definitionFile)
	if err != nil {
		return err
	}
	root := r.Parse(data)
	if root == nil {
		return r.Err()
	}
	options := &yaml.Node{Kind: yaml.MappingNode, Line: 1}
	r.Mapping(definitionFile, root, d.sources.With(r, yamltree.Fields{
		"description":    r.TextTo(&d.Description),
		"version":        r.TextTo(&d.Version),
		"namespace":      r.NameTo(&d.Namespace),
		"cni":            r.BoolTo(&d.cni),
		"needs_pod_cidr": r.BoolTo(&d.needsPodCIDR),
		"wait_for":       config.ConditionsTo(r, &d.waitFor),
		"options":        func(_ string, node *yaml.Node) { options = node },
		"object_options": r.WordsTo(&d.objectOptions),
		"edits":          config.EditsTo(r, &d.edits),
		"images":         r.WordsTo(&d.images),
		"message":        r.TextTo(&d.message),
	}))
	d.Description = strings.TrimSpace(d.Description)
	if d.schema = compileSchema(r, options); d.schema == nil {
		return r.Err()
	}
	declared := properties(d.schema)
	for _, key := range config.CommonKeys() {
		if declared[key] != nil {
			r.Errorf(options, "an option can't be named %q: cluster.yml keeps that key for every addon", key)
		}
	}
	for _, name := range d.objectOptions {
		if declared[name.Text] == nil {
			r.Errorf(&yaml.Node{Line: name.Position.Line}, "object_options names %q, which is not an option", name.Text)
		}
	}
	return r.Err()
}

// resources is the manifests and templates in a definition's folder.
type resources struct {
	plain             []*manifest.Object // from the files that are not templates
	templates         *template.Template
	manifestTemplates []string // the names of the templates that render to manifests, as opposed to helpers
}

// readResources parses the manifests and templates in resources/, and the templates beside addon.yml. It skips
// hidden files and folders.
func (d *Definition) readResources() (*resources, error) {
	res := &resources{templates: newTemplateSet()}
	var plain []string
	var problems []error
	var names []string
	found, err := d.folder.has(resourcesDir)
	if found {
		names, err = d.folder.filesBelow(resourcesDir)
	}
	problems = append(problems, withPosition(manifest.Position{File: d.Dir}, err))
	for _, name := range names {
		switch {
		case source.IsManifestName(name):
			plain = append(plain, name)
		case strings.HasSuffix(name, templateSuffix):
			problems = append(problems, d.addTemplate(res, name))
			if !strings.HasPrefix(path.Base(name), "_") {
				res.manifestTemplates = append(res.manifestTemplates, path.Join(d.Dir, name))
			}
		}
	}
	for _, name := range []string{patchesFile, editsFile, valuesFile} {
		found, err := d.folder.has(name)
		if found {
			err = d.addTemplate(res, name)
		}
		problems = append(problems, withPosition(manifest.Position{File: d.Dir}, err))
	}
	res.plain, err = manifest.ParseEach(plain, func(name string) ([]*manifest.Object, error) {
		data, err := d.readFile(name)
		if err != nil {
			return nil, err
		}
		return manifest.Parse(path.Join(d.Dir, name), data)
	})
	return res, errors.Join(append(problems, err)...)
}

// addTemplate parses a template file into res, under the path that messages show.
func (d *Definition) addTemplate(res *resources, name string) error {
	shown := path.Join(d.Dir, name)
	data, err := d.readFile(name)
	if err != nil {
		return err
	}
	if data, err = manifest.ToUTF8(shown, data); err != nil {
		return err
	}
	return parseTemplate(res.templates, shown, string(data))
}

func (d *Definition) readFile(name string) ([]byte, error) {
	shown := path.Join(d.Dir, name)
	files := d.folder.files.Sub(d.folder.dir)
	if info, err := fs.Stat(files, name); err == nil { // Open reports any other error.
		if err := source.CheckRegular(shown, info); err != nil {
			return nil, err
		}
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, manifest.Position{File: shown}.Errorf("%v", err)
	}
	defer file.Close()
	return source.ReadAll(shown, file)
}
