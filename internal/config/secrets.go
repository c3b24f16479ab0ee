package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/yamltree"
)

// Teach tells a redactor the config's names, variables and credentials, and all that sops has decrypted so far.
func (c *Config) Teach(secrets *redact.Redactor) {
	c.sops.Teach(secrets)
	secrets.LearnNames(c.Name, c.StateNamespace)
	for _, a := range c.Addons {
		// What only network.provider names is no name until it has loaded. It may be a secret in the wrong place.
		if key, _ := yamltree.Entry(yamltree.ValueOf(c.root, "addons"), a.Name); key != nil {
			secrets.LearnNames(a.Name, a.Namespace)
		}
	}
	for _, v := range c.Variables {
		secrets.LearnVariable(v.Name, v.Value)
	}
	for key, value := range yamltree.Pairs(c.root) {
		if key.Value != "addons" {
			secrets.LearnSettings(asWritten(value))
			continue
		}
		// An addon's name, such as `secrets`, says nothing about its settings.
		for _, body := range yamltree.Pairs(value) {
			secrets.LearnSettings(asWritten(body))
			for _, patch := range inlinePatches(body) {
				secrets.LearnPatch(manifest.Patch{Target: manifest.Target{Kind: patch.kind}, Body: asWritten(patch.body)}, patch.in)
			}
		}
	}
}

// inlinePatch is an entry of `patches` or `edits`, as far as it tells which values are secret. It is read leniently,
// since its addon may be disabled or at fault.
type inlinePatch struct {
	written *yaml.Node     // the value of `patch`
	body    *yaml.Node     // the same, but parsed if it is text that can be
	kind    *regexp.Regexp // nil if it names none
	in      string
}

// inlinePatches lists the patches and edits that are written in an addon's entry.
func inlinePatches(addon *yaml.Node) []inlinePatch {
	var patches []inlinePatch
	for _, item := range slices.Concat(yamltree.Items(yamltree.ValueOf(addon, "patches")), yamltree.Items(yamltree.ValueOf(addon, "edits"))) {
		written := yamltree.ValueOf(item, "patch")
		if written == nil {
			continue
		}
		patch, unreported := inlinePatch{written: written, body: written}, &yamltree.Reader{}
		if written.Kind == yaml.ScalarNode {
			patch.body = cmp.Or(unreported.Parse([]byte(written.Value)), written)
		}
		patch.kind = readTarget(unreported, "target", cmp.Or(yamltree.ValueOf(item, "target"), patch.body)).Kind
		if in := yamltree.ValueOf(item, "in"); in != nil {
			patch.in = in.Value
		}
		patches = append(patches, patch)
	}
	return patches
}

// secretParts lists the parts of a patch that may go into the data of a Secret. A text counts whole.
func (p inlinePatch) secretParts() []*yaml.Node {
	if p.kind != nil && !p.kind.MatchString(manifest.Secret.Kind) {
		return nil
	}
	var parts []*yaml.Node
	switch p.body.Kind {
	case yaml.MappingNode:
		for key, value := range yamltree.Pairs(p.body) {
			if p.in != "" || redact.IsDataField(key.Value) {
				parts = append(parts, value)
			}
		}
	case yaml.SequenceNode:
		for _, operation := range p.body.Content {
			path := cmp.Or(yamltree.ValueOf(operation, "path"), &yaml.Node{}).Value
			field, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
			if value := yamltree.ValueOf(operation, "value"); value != nil && (p.in != "" || field == "" || redact.IsDataField(field)) {
				parts = append(parts, value)
			}
		}
	default:
		parts = append(parts, p.written)
	}
	if len(parts) > 0 && p.body != p.written {
		return []*yaml.Node{p.written}
	}
	return parts
}

// secretData gives the values in a config that are, or may become, the data of a Secret.
func secretData(root *yaml.Node) map[*yaml.Node]bool {
	found := map[*yaml.Node]bool{}
	for node := range yamltree.Nodes(root) {
		var secrets []*yaml.Node
		switch cmp.Or(yamltree.ValueOf(node, "kind"), &yaml.Node{}).Value {
		case manifest.Secret.Kind:
			secrets = []*yaml.Node{node}
		case manifest.Secret.Kind + "List": // Its items need no kind.
			secrets = yamltree.Items(yamltree.ValueOf(node, "items"))
		}
		for _, secret := range secrets {
			for key, value := range yamltree.Pairs(secret) {
				found[value] = redact.IsDataField(key.Value)
			}
		}
	}
	for _, addon := range yamltree.Pairs(yamltree.ValueOf(root, "addons")) {
		for _, patch := range inlinePatches(addon) {
			for _, part := range patch.secretParts() {
				found[part] = true
			}
		}
	}
	return found
}

// TeachAllVariables makes secret all the variables that feed an addon. It is for one that could not be rendered:
// its error may quote a variable, and there are no Secrets to tell which of them they would have held.
func (c *Config) TeachAllVariables(addon string, secrets *redact.Redactor) {
	c.sops.Teach(secrets)
	for _, v := range c.Variables {
		if v.Addon == addon {
			secrets.Learn(v.Value)
		}
	}
}

// asWritten decodes a node, but keeps each scalar as its text.
func asWritten(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		mapping := map[string]any{}
		for key, value := range yamltree.Pairs(node) {
			mapping[key.Value] = asWritten(value)
		}
		return mapping
	case yaml.SequenceNode:
		var list []any
		for _, item := range node.Content {
			list = append(list, asWritten(item))
		}
		return list
	}
	return node.Value
}
