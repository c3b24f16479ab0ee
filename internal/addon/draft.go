package addon

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/bootstrap/internal/chart"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/yamltree"
)

// draft is an addon on its way to a stack. One with a chart may be finished several times.
type draft struct {
	*Addon
	data       templateData
	base       graph.Stack // less the chart's objects, and not tailored
	configured *chart.Configured
	rendering  *chart.Rendering
	lookedUp   map[[4]string]map[string]any

	stack *graph.Stack
	err   error
}

// begin renders all but the chart.
func (d *draft) begin(facts ClusterInfo) error {
	entry, definition := d.entry, d.definition
	stack := &d.base
	*stack = graph.Stack{
		Name: entry.Name, Version: definition.Version, Position: entry.Position,
		Namespace: d.namespace(), CreateNamespace: true,
		Objects: slices.Clone(d.objects), IsProvider: d.isProvider,
		Timeout: entry.Timeout, WaitFor: slices.Concat(definition.waitFor, entry.WaitFor),
		Adopt: entry.Adopt, Handover: entry.Handover, CreateOnly: entry.CreateOnly, Recreate: entry.Recreate,
	}
	for _, need := range entry.Needs {
		stack.Needs = append(stack.Needs, need.Text)
	}
	// A template can change the options with sprig's set and merge, so each rendering gets its own.
	data := templateData{Name: entry.Name, Namespace: stack.Namespace, Version: definition.Version, Options: runtime.DeepCopyJSON(d.options), Cluster: facts}
	var problems []error
	for _, name := range d.resources.rendered {
		text, err := execute(d.resources.templates, name, data)
		if err == nil {
			var objects []*manifest.Object
			objects, err = manifest.Parse(name+" (rendered)", text)
			stack.Objects = append(stack.Objects, objects...)
		}
		problems = append(problems, err)
	}
	var err error
	stack.Message, err = d.renderText("message", definition.message, data)
	problems = append(problems, err)
	for _, image := range definition.images {
		text, err := d.renderText("images", image.Text, data)
		if problems = append(problems, err); text != "" {
			stack.Images = append(stack.Images, text)
		}
	}
	if d.data = data; d.chart != nil {
		d.configured, err = d.configureChart(data)
		stack.Version, problems = cmp.Or(definition.Version, d.chart.Version), append(problems, err)
	}
	return errors.Join(problems...)
}

// finish adds the chart's objects, and tailors the whole.
func (d *draft) finish(fromChart []*manifest.Object, err error) {
	stack := d.base
	if d.err = err; d.err == nil {
		stack.Objects, d.err = d.applyOwnPatches(slices.Concat(stack.Objects, fromChart), d.data)
	}
	if d.err != nil {
		return
	}
	if d.rendering != nil {
		stack.Message = cmp.Or(stack.Message, d.rendering.Notes)
	}
	d.stack, d.err = &stack, d.tailor(&stack)
}

// applyOwnPatches is how a definition's options reach objects that it doesn't template.
func (a *Addon) applyOwnPatches(objects []*manifest.Object, data templateData) ([]*manifest.Object, error) {
	r, root, err := a.renderYAML(patchesFile, data)
	if yamltree.IsNull(root) {
		return objects, err
	}
	var entries []config.Patch
	config.PatchesTo(r, &entries)("patches", root)
	patches, err := resolvePatches(a.files, entries, a.definition.path)
	if err = errors.Join(r.Err(), err); err != nil {
		return nil, err
	}
	return a.patch(objects, patches)
}

// renderYAML renders a template that stands beside addon.yml. The node is nil if there is no such file.
func (a *Addon) renderYAML(file string, data templateData) (*yamltree.Reader, *yaml.Node, error) {
	name := path.Join(a.definition.Dir, file)
	r := &yamltree.Reader{File: name + " (rendered)"}
	if a.resources.templates.Lookup(name) == nil {
		return r, nil, nil
	}
	text, err := execute(a.resources.templates, name, data)
	if err != nil {
		return r, nil, err
	}
	root := r.Parse(text)
	return r, root, r.Err()
}

// renderText renders a template that stands in addon.yml under key.
func (a *Addon) renderText(key, text string, data templateData) (string, error) {
	if text == "" {
		return "", nil
	}
	name := path.Join(a.definition.Dir, definitionFile) + " (" + key + ")"
	if _, err := a.resources.templates.New(name).Parse(text); err != nil {
		return "", templateError(name, err)
	}
	rendered, err := execute(a.resources.templates, name, data)
	return strings.TrimSpace(string(rendered)), err
}
