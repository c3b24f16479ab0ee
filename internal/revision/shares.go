package revision

import (
	"slices"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/redact"
)

// Placement says where the content of a revision may be stored.
type Placement struct {
	StateNamespace string
	Secrets        *redact.Redactor
	// Edited are the objects that the addon's edits have changed.
	Edited []manifest.ID
}

// Split divides the content among namespaces, so that a secret value lies only where its readers could find it anyway.
// All the rest goes to the state namespace.
func (c *Content) Split(p Placement) map[string]*Content {
	shares := map[string]*Content{}
	share := func(namespace string, found redact.Known) *Content {
		if namespace == "" {
			namespace = p.holderOf(found)
		}
		if shares[namespace] == nil {
			shares[namespace] = &Content{}
		}
		if len(found.All()) > 0 {
			shares[namespace].Secrets.Add(found)
		}
		return shares[namespace]
	}

	settings := *c.Settings
	settings.Message = p.Secrets.Text(settings.Message) // It is only ever shown like this.
	var conditions []any
	for _, line := range settings.WaitFor {
		conditions = append(conditions, line)
	}
	share("", p.Secrets.FindIn(conditions)).Settings = &settings

	for _, o := range c.Objects {
		id, namespace := o.ID(), ""
		found := p.Secrets.FindIn(searched(o))
		if id.GroupKind() == manifest.Secret || len(found.All()) > 0 {
			namespace = id.Namespace
		}
		to := share(namespace, found)
		to.Objects = append(to.Objects, o)
	}
	for _, e := range c.Edits {
		found := p.Secrets.FindIn(e.Patch)
		to := share(p.homeOfEdit(manifest.Edit{Patch: manifest.Patch{Target: e.Target.at(manifest.Position{}).NamedIn(settings.Namespace)}}, found), found)
		to.Edits = append(to.Edits, e)
	}
	return shares
}

// searched gives the part of an object that is searched for secret values.
func searched(o Object) any {
	switch o.ID().GroupKind() {
	case manifest.Secret: // Its own values are secret wherever it is read.
		return o.Manifest["metadata"]
	case manifest.CRD: // Schemas are most of a stack's bytes, and every user of the cluster can read them.
		return []any{o.Manifest["metadata"], manifest.Map(o.Manifest, "spec", "conversion")}
	}
	return o.Manifest
}

// homeOfEdit gives the namespace of the objects into which an edit writes secret values, or "" if it has no such values or objects.
func (p Placement) homeOfEdit(edit manifest.Edit, found redact.Known) string {
	if !edit.CoversKind(manifest.Secret) && len(found.All()) == 0 {
		return ""
	}
	var namespaces []string
	for _, id := range p.Edited {
		if edit.Covers(id) && id.Namespace != "" {
			namespaces = append(namespaces, id.Namespace)
		}
	}
	if named, isNamed := manifest.PlainName(edit.Target.Namespace); isNamed && edit.CoversKind(manifest.Secret) {
		return named
	}
	if len(namespaces) == 0 {
		return ""
	}
	return p.outside(namespaces)
}

// holderOf gives the place for what has no namespace of its own: that of a Secret whose value it holds, or else the state namespace.
func (p Placement) holderOf(found redact.Known) string {
	if len(found.All()) == 0 {
		return p.StateNamespace
	}
	return p.outside(p.Secrets.Holders(found))
}

// outside gives the first of the namespaces that is not the state namespace, and that one if there is no other.
func (p Placement) outside(namespaces []string) string {
	if i := slices.IndexFunc(namespaces, func(namespace string) bool { return namespace != p.StateNamespace }); i >= 0 {
		return namespaces[i]
	}
	return p.StateNamespace
}

// merge adds another share of the same revision.
func (c *Content) merge(share *Content) {
	if share.Settings != nil {
		c.Settings = share.Settings
	}
	c.Objects, c.Edits = append(c.Objects, share.Objects...), append(c.Edits, share.Edits...)
	slices.SortFunc(c.Edits, func(a, b Edit) int { return a.Index - b.Index })
	c.Secrets.Add(share.Secrets)
}
