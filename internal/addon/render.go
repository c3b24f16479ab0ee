package addon

import (
	"errors"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/runtime"

	"bootstrap/internal/config"
	"bootstrap/internal/graph"
	"bootstrap/internal/manifest"
	"bootstrap/internal/yamltree"
)

// OfflineFacts stand in for a cluster's when there is none to ask.
func OfflineFacts() Facts {
	return Facts{Version: "v1.37.0", PodCIDRs: []string{"10.244.0.0/16"}}
}

// Render renders each addon. It returns the stacks that are sound, and the problems of the rest.
func Render(addons []*Addon, facts Facts) ([]*graph.Stack, error) {
	var stacks []*graph.Stack
	var problems []error
	for _, a := range addons {
		if stack, err := a.render(facts); err != nil {
			problems = append(problems, err)
		} else {
			stacks = append(stacks, stack)
		}
	}
	return stacks, errors.Join(problems...)
}

func (a *Addon) render(facts Facts) (*graph.Stack, error) {
	entry, d := a.entry, a.definition
	stack := &graph.Stack{
		Name: entry.Name, Version: d.Version, Position: entry.Position,
		Namespace: a.namespace(), CreateNamespace: true,
		Objects: slices.Clone(a.objects), IsProvider: a.isProvider,
		Timeout: entry.Timeout, WaitFor: slices.Concat(d.waitFor, entry.WaitFor),
		Adopt: entry.Adopt, Handover: entry.Handover, CreateOnly: entry.CreateOnly, Recreate: entry.Recreate,
	}
	for _, need := range entry.Needs {
		stack.Needs = append(stack.Needs, need.Text)
	}
	// A template can change the options with sprig's set and merge, so each rendering gets its own.
	data := templateData{Name: entry.Name, Namespace: stack.Namespace, Version: d.Version, Options: runtime.DeepCopyJSON(a.options), Cluster: facts}
	var problems []error
	for _, name := range a.resources.rendered {
		text, err := execute(a.resources.templates, name, data)
		if err == nil {
			var objects []*manifest.Object
			objects, err = manifest.Parse(name+" (rendered)", text)
			stack.Objects = append(stack.Objects, objects...)
		}
		problems = append(problems, err)
	}
	var err error
	stack.Message, err = a.renderText("message", d.message, data)
	problems = append(problems, err)
	for _, image := range d.images {
		text, err := a.renderText("images", image.Text, data)
		if problems = append(problems, err); text != "" {
			stack.Images = append(stack.Images, text)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	if stack.Objects, err = a.applyOwnPatches(stack.Objects, data); err != nil {
		return nil, err
	}
	return stack, a.tailor(stack)
}

// applyOwnPatches is how a definition's options reach objects that it doesn't template.
func (a *Addon) applyOwnPatches(objects []*manifest.Object, data templateData) ([]*manifest.Object, error) {
	r, root, err := a.renderYAML(patchesFile, data)
	if yamltree.IsNull(root) {
		return objects, err
	}
	var entries []config.Patch
	config.PatchesTo(r, &entries)("patches", root)
	patches, err := resolvePatches(entries, a.definition.path)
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
