package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Parse reads a manifest file as kubectl does, and reports every problem in it.
func Parse(file string, data []byte) ([]*Object, error) { return ParseFrom(Position{file, 1}, data) }

// ParseFrom is Parse for the part of a file that begins at start.
func ParseFrom(start Position, data []byte) ([]*Object, error) {
	text, err := ToUTF8(start.File, data)
	if err != nil {
		return nil, err
	}
	documents, splitErr := splitDocuments(start, text)
	if err := checkAliases(documents); err != nil {
		return nil, err
	}
	objects, err := ParseEach(documents, document.parse)
	return objects, errors.Join(err, splitErr)
}

// ParseEach parses the inputs in parallel, and returns their objects and problems in the order of the inputs.
func ParseEach[T any](inputs []T, parse func(T) ([]*Object, error)) ([]*Object, error) {
	objects, problems := make([][]*Object, len(inputs)), make([]error, len(inputs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, input := range inputs {
		group.Go(func() error {
			objects[i], problems[i] = parse(input)
			return nil
		})
	}
	_ = group.Wait() // The goroutines return no error: each stores its own in problems.
	return slices.Concat(objects...), errors.Join(problems...)
}

// FromValue returns the objects in value, which was decoded from node, a YAML node written inline.
// place gives the position of a line of node, whose parts may come from several files.
func FromValue(node *yaml.Node, value any, place func(line int) Position) ([]*Object, error) {
	return flatten(value, place(node.Line), func() (*yaml.Node, func(int) Position) { return node, place })
}

// parse returns the objects of one document: none if it is empty, and several if it is a List.
func (d document) parse() ([]*Object, error) {
	var value any
	var err error
	if d.isJSON {
		err = utiljson.Unmarshal(d.text, &value)
	} else {
		value, err = decodeYAML(d.text)
	}
	if err != nil {
		return nil, SyntaxError(d.start, err)
	}
	if d.hasIgnoredText() {
		return nil, d.firstContent().Errorf("text follows the end of this document and would be ignored; " +
			"put --- between documents, and end lines with LF or CRLF")
	}
	if value == nil {
		return nil, nil
	}
	return flatten(value, d.firstContent(), sync.OnceValues(func() (*yaml.Node, func(int) Position) {
		var root yaml.Node
		if yaml.Unmarshal(d.text, &root) != nil || len(root.Content) == 0 {
			return nil, nil
		}
		return root.Content[0], func(line int) Position { return Position{d.start.File, d.start.Line - 1 + line} }
	}))
}

// hasIgnoredText reports whether text follows the end of the YAML document. The YAML library reads only one
// document, and would drop such text without an error.
func (d document) hasIgnoredText() bool {
	if d.isJSON || !d.mayEndEarly() {
		return false
	}
	decoder := yaml.NewDecoder(bytes.NewReader(d.text))
	var node yaml.Node
	if decoder.Decode(&node) != nil {
		return false
	}
	return !errors.Is(decoder.Decode(&node), io.EOF)
}

// mayEndEarly reports whether the YAML document could end before its text does. It saves ordinary documents a
// second parse: a block mapping that starts in the first column runs to the end, unless a marker ends it.
func (d document) mayEndEarly() bool {
	if bytes.Contains(d.text, []byte("\n...")) || bytes.ContainsRune(d.text, '\r') {
		return true
	}
	for line := range bytes.Lines(d.text) {
		if !isBlankOrComment(bytes.TrimPrefix(line, []byte("---"))) {
			return line[0] == ' ' || line[0] == '{'
		}
	}
	return false
}

// flatten turns a decoded value into one object or, if the value is a List, into the objects of its items. source
// becomes Object.source.
func flatten(value any, at Position, source func() (*yaml.Node, func(int) Position)) ([]*Object, error) {
	fields, ok := value.(map[string]any)
	if !ok {
		return nil, at.Errorf("expected a Kubernetes object with apiVersion, kind and metadata, found %s", describeType(value))
	}
	o := &Object{Unstructured: &unstructured.Unstructured{Object: fields}, Position: at, source: source}
	if Map(fields, "sops")["mac"] != nil && !IsSopsSecret(o.GetAPIVersion(), o.GetKind()) {
		return nil, at.Errorf("this document is still encrypted with sops; it can be decrypted only as a whole file, just as sops wrote it")
	}
	items, hasItems := fields["items"]
	if !hasItems || (!strings.HasSuffix(o.GetKind(), "List") && !o.IsList()) {
		if err := o.validate(); err != nil {
			return nil, err
		}
		return []*Object{o}, nil
	}
	list, isList := items.([]any)
	if !isList && items != nil {
		return nil, o.Locate("items").Errorf("items must be a list, found %s", describeType(items))
	}
	var objects []*Object
	var problems []error
	for i, item := range list {
		// The items of a typed list, such as a RoleList, may omit their kind and apiVersion.
		if m, ok := item.(map[string]any); ok && Text(m, "kind") == "" && Text(m, "apiVersion") == "" {
			m["kind"], m["apiVersion"] = strings.TrimSuffix(o.GetKind(), "List"), o.GetAPIVersion()
		}
		path := fmt.Sprintf("items[%d]", i)
		found, err := flatten(item, o.Locate(path), func() (*yaml.Node, func(int) Position) {
			root, place := source()
			node, _ := followPath(root, path)
			return node, place
		})
		objects, problems = append(objects, found...), append(problems, err)
	}
	return objects, errors.Join(problems...)
}
