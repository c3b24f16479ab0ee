package yamltree

import (
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
)

// ParseDotenv reads lines of NAME=VALUE as a mapping. As in sops, a value is the rest of its line, and \n in it is a
// line break. As in a shell, `export` may come first, and quotes around the value are not part of it.
// The libraries for this format expand variables in the values, and know no lines.
func (r *Reader) ParseDotenv(data []byte) *yaml.Node {
	text, err := manifest.ToUTF8(r.File, data)
	if err != nil {
		r.Add(err)
		return nil
	}
	mapping, isSound := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Line: 1}, true
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimLeft(strings.TrimSuffix(line, "\r"), " \t"); line == "" || line[0] == '#' {
			continue
		}
		name, written, isAssignment := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		key := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.TrimSpace(name), Line: i + 1}
		value := &yaml.Node{Kind: yaml.ScalarNode, Value: strings.ReplaceAll(written, `\n`, "\n"), Line: i + 1}
		if quoted := strings.TrimSpace(written); len(quoted) > 1 && quoted[0] == quoted[len(quoted)-1] && (quoted[0] == '"' || quoted[0] == '\'') {
			if value.Tag, value.Value = "!!str", quoted[1:len(quoted)-1]; quoted[0] == '"' {
				value.Value = strings.ReplaceAll(value.Value, `\n`, "\n")
			}
		}
		switch earlier, _ := Entry(mapping, key.Value); {
		case !isAssignment || key.Value == "" || strings.ContainsAny(key.Value, " \t"):
			r.Errorf(key, `a line of a dotenv file must be NAME=VALUE, with \n for a line break in the value`)
			isSound = false
		case earlier != nil:
			r.Errorf(key, "%q is already set on line %d", key.Value, earlier.Line)
		default:
			mapping.Content = append(mapping.Content, key, value)
		}
	}
	if !isSound {
		return nil
	}
	return mapping
}
