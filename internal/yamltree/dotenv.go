package yamltree

import (
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
)

var (
	// quotedValue matches a value in quotes, which a comment may follow.
	quotedValue  = regexp.MustCompile(`^(?:"((?:\\.|[^"])*)"|'([^']*)')(?:[ \t]+#.*)?$`)
	startsQuoted = regexp.MustCompile(`^(?:".*"|'.*')`).MatchString
)

// IsDotenv reports whether the first line of a text that is no comment is NAME=VALUE.
var IsDotenv = regexp.MustCompile(`^\s*(?:#.*\n\s*)*(?:export )?[\w.-]+[ \t]*=`).Match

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
		trimmed := strings.TrimSpace(written)
		quoted := quotedValue.FindStringSubmatch(trimmed)
		if quoted != nil {
			value.Tag, value.Value = "!!str", strings.ReplaceAll(quoted[1], `\n`, "\n")+quoted[2]
		}
		switch earlier, _ := Entry(mapping, key.Value); {
		case !isAssignment || key.Value == "" || strings.ContainsAny(key.Value, " \t"):
			r.Errorf(key, `a line of a dotenv file must be NAME=VALUE, with \n for a line break in the value`)
			isSound = false
		case quoted == nil && startsQuoted(trimmed):
			r.Errorf(key, "text follows the closing quote of %s; put the whole value in the other kind of quotes, or start a comment with \" #\"", key.Value)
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
