package config

import (
	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/yamltree"
)

// Teach tells a redactor the config's names, variables and credentials, and all that sops has decrypted so far.
func (c *Config) Teach(secrets *redact.Redactor) {
	c.sops.Teach(secrets)
	secrets.LearnNames(c.Name, c.StateNamespace)
	for _, a := range c.Addons {
		secrets.LearnNames(a.Name, a.Namespace)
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
		}
	}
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
