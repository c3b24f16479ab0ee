package manifest

import (
	"regexp"
	"strings"
)

// Edit is a patch to objects in the cluster that someone else owns.
type Edit struct {
	Position Position
	Patch
	// In names a key of a ConfigMap or Secret. The patch is then to the YAML or JSON text under that key.
	In string
	// Restart selects the workloads whose pods are replaced whenever the edit changes an object.
	Restart []Target
}

// plainPattern matches the pattern of a target that is only a name. A dot in it is taken for a dot.
var plainPattern = regexp.MustCompile(`^\^\(\?:((?:[A-Za-z0-9_:@-]|\\?\.)*)\)\$$`)

// PlainName gives the one name that a pattern of a Target spells out. It is false for nil and for a true pattern.
func PlainName(pattern *regexp.Regexp) (string, bool) {
	if pattern == nil {
		return "", false
	}
	match := plainPattern.FindStringSubmatch(pattern.String())
	if match == nil {
		return "", false
	}
	return strings.ReplaceAll(match[1], `\`, ""), true
}
