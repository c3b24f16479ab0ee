package sops

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// field is a scalar of a file, with the key that it stands under.
type field struct {
	path  string // the keys that lead to it, with no list index, since sops stores a comment in a list as an item
	key   string
	value string
}

// linePair says where a line of the plain text is in the stored file.
type linePair struct{ plain, stored int }

// StoredLine returns the line of the stored file that a line of Data comes from. The two differ because sops adds
// its metadata to each document, and stores a text of several lines on one.
func (f File) StoredLine(line int) int {
	if next := sort.Search(len(f.lines), func(i int) bool { return f.lines[i].plain > line }); next > 0 {
		return f.lines[next-1].stored
	}
	return line
}

// compare finds the values of the plain text that were ciphertext, and pairs the lines of the two texts.
func (stored *encryptedFile) compare(plain []byte) (secrets []field, lines []linePair) {
	if stored.format == formatDotenv || stored.format == formatINI {
		return settingsNotIn(string(plain), string(stored.text)), nil
	}
	documents, isTree := parseDocuments(plain)
	after := outlineOf(documents)
	if stored.format == formatBinary || !isTree {
		secrets = append(after.fields, field{value: string(plain)})
		if !isTree && utf8.Valid(plain) {
			secrets = append(secrets, slices.DeleteFunc(settingsNotIn(string(plain), ""), func(f field) bool { return f.key == "" })...)
		}
		return secrets, nil
	}
	before := outlineOf(stored.documents)
	wasEncrypted, wasReadable := map[string]bool{}, map[field]bool{}
	for _, f := range before.fields {
		wasEncrypted[f.path], wasReadable[f] = wasEncrypted[f.path] || strings.HasPrefix(f.value, marker), true
	}
	for _, f := range after.fields {
		if wasEncrypted[f.path] && !wasReadable[f] {
			secrets = append(secrets, f)
		}
	}
	for _, comment := range after.comments {
		if !slices.Contains(before.comments, comment) {
			secrets = append(secrets, field{value: comment})
		}
	}
	if len(before.keyLines) == len(after.keyLines) {
		for i, line := range after.keyLines {
			lines = append(lines, linePair{line, before.keyLines[i]})
		}
	}
	return secrets, lines
}

// outline lists the parts of YAML or JSON documents in their order, without the metadata of sops.
type outline struct {
	fields   []field
	comments []string
	keyLines []int
}

// identity lists the paths that identify a Kubernetes object. All output shows those, so they are no secret.
var identity = []string{"/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"}

func outlineOf(documents []*yaml.Node) *outline {
	o := &outline{}
	for _, root := range documents {
		isObject := child(root, "apiVersion") != nil && child(root, "kind") != nil
		o.add(root, "", "", isObject)
	}
	return o
}

func (o *outline) add(node *yaml.Node, path, key string, isObject bool) {
	o.addComments(node)
	switch node.Kind {
	case yaml.ScalarNode:
		if node.Tag != "!!null" && (!isObject || !slices.Contains(identity, path)) {
			o.fields = append(o.fields, field{path, key, node.Value})
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			o.add(item, path, key, isObject)
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if name := pair[0].Value; path != "" || name != "sops" {
				o.addComments(pair[0])
				o.keyLines = append(o.keyLines, pair[0].Line)
				label := name
				if name == "value" && textOf(node, "name") != "" && !strings.HasPrefix(textOf(node, "name"), marker) {
					label = textOf(node, "name") // as in a container's env
				}
				o.add(pair[1], path+"/"+name, label, isObject)
			}
		}
	}
}

func (o *outline) addComments(node *yaml.Node) {
	for line := range strings.Lines(node.HeadComment + "\n" + node.LineComment + "\n" + node.FootComment) {
		if line = strings.TrimSpace(line); line != "" {
			o.comments = append(o.comments, line)
		}
	}
}

// settingsNotIn lists the values on those lines of a dotenv or INI file that the stored text does not show.
func settingsNotIn(plain, stored string) []field {
	wasReadable := map[string]bool{}
	for line := range strings.Lines(stored) {
		wasReadable[strings.TrimSpace(line)] = true
	}
	var secrets []field
	inLongValue := false // INI puts a value of several lines between triple quotes.
	for line := range strings.Lines(plain) {
		line = strings.TrimSpace(line)
		key, value, isSetting := strings.Cut(line, "=")
		if !isSetting || inLongValue {
			key, value = "", line
		}
		inLongValue = inLongValue != (strings.Count(line, `"""`)%2 == 1)
		if wasReadable[line] {
			continue
		}
		// Some readers of such a file take the quotes and escapes for a part of the value, and others don't.
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		unquoted := strings.Trim(value, "\"'`")
		for _, form := range slices.Compact([]string{value, unquoted, strings.ReplaceAll(unquoted, `\n`, "\n")}) {
			secrets = append(secrets, field{key: key, value: form})
		}
	}
	return secrets
}
