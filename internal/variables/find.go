package variables

import (
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/spelling"
	"example.com/bootstrap/internal/yamltree"
)

// found is what a name such as db or db.host stands for in the layers or the overrides.
type found struct {
	node *yaml.Node // not yet expanded; nil if it is unset
	// names are all the names of this value, the one that was asked for first. With `db: ${base}`, db.host is also base.host.
	names      []string
	isOverride bool
	failed     bool // the reason has been reported
}

// find gives the value of a variable or of a key in one. If there is a problem on the way, unset is told of it at node.
func (e *Expander) find(name string, node *yaml.Node, unset *yamltree.Reader) found {
	var result, parent found
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 {
		result = found{node: e.defined[name], names: []string{name}}
	} else {
		// Each step counts towards the limit, so that no chain of keys can exhaust the stack.
		if e.bytes += nodeBytes + len(name); e.IsOverLimit() {
			return found{failed: true}
		}
		parent = e.follow(name[:dot], node, unset)
		result = found{node: yamltree.ValueOf(parent.node, name[dot+1:]), failed: parent.failed}
		for _, alias := range parent.names {
			result.names = append(result.names, alias+name[dot:])
			e.bytes += len(alias)
		}
	}
	for _, alias := range result.names {
		if value, isSet := e.in.Overrides[alias]; isSet {
			return found{node: e.literal(value, node), names: result.names, isOverride: true}
		}
	}
	if parent.node != nil && parent.node.Kind != yaml.MappingNode {
		e.report(unset, node, "the variable %s is not a mapping, so it has no key %s", name[:dot], name[dot+1:])
		result.failed = true
	}
	return result
}

// follow is find, but goes on through each value that is exactly one variable.
func (e *Expander) follow(name string, node *yaml.Node, unset *yamltree.Reader) found {
	result := e.find(name, node, unset)
	next := e.nameIn(result.node)
	if next == "" {
		return result
	}
	if e.bytes += nodeBytes; e.IsOverLimit() || e.isCycle(e.followed, name) {
		return found{failed: true}
	}
	defer e.followed.enter(name, result.node)()
	target := e.follow(next, node, unset)
	target.names = slices.Concat(result.names, target.names)
	return target
}

// nameIn gives the name in a value that is exactly one variable, or "".
func (e *Expander) nameIn(node *yaml.Node) string {
	if node != nil && e.hasReference(node) {
		if parts := variablePattern.FindStringSubmatch(node.Value); parts != nil {
			return parts[1]
		}
	}
	return ""
}

// literal gives the value of an override as a scalar that is never expanded, at the position of another node.
func (e *Expander) literal(value string, at *yaml.Node) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: at.Line}
	setScalar(node, expansion{value: value})
	e.origins[node] = origin{isLiteral: true}
	return node
}

// nearest gives the variable or key that a name which is unset may be a misspelling of, or "".
func (e *Expander) nearest(name string, node *yaml.Node) string {
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 {
		return spelling.Nearest(name, slices.Sorted(maps.Keys(e.defined)))
	}
	parent := e.follow(name[:dot], node, e.problems.Fresh()).node
	if parent == nil {
		if near := e.nearest(name[:dot], node); near != "" {
			return near + name[dot:]
		}
		return ""
	}
	var keys []string
	for key, value := range yamltree.Pairs(parent) {
		if !yamltree.IsNull(value) {
			keys = append(keys, key.Value)
		}
	}
	if near := spelling.Nearest(name[dot+1:], keys); near != "" {
		return name[:dot+1] + near
	}
	return ""
}

// chain lists the variables whose values have led to the present one, the outermost first.
type chain []link

type link struct {
	name  string
	value *yaml.Node
}

// enter adds a variable until leave is called.
func (c *chain) enter(name string, value *yaml.Node) (leave func()) {
	*c = append(*c, link{name, value})
	return func() { *c = (*c)[:len(*c)-1] }
}

// isCycle reports whether a variable is being used within its own value, and if so records the problem.
func (e *Expander) isCycle(c chain, name string) bool {
	i := slices.IndexFunc(c, func(l link) bool { return l.name == name })
	if i < 0 {
		return false
	}
	var names []string
	for _, l := range c[i:] {
		names = append(names, l.name)
	}
	// The message is the same wherever the cycle was entered, so that it is given once.
	first := slices.Index(names, slices.Min(names))
	e.report(e.problems, c[i+first].value, "the variables form a cycle: %s", strings.Join(slices.Concat(names[first:], names[:first+1]), " uses "))
	return true
}
