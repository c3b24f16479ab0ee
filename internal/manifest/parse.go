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
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Parse reads a manifest file as kubectl does, and reports every problem in it.
func Parse(file string, data []byte) ([]*Object, error) {
	text, err := ToUTF8(file, data)
	if err != nil {
		return nil, err
	}
	documents, splitErr := split(file, text)
	objects, err := ParseEach(documents, document.parse)
	return objects, errors.Join(err, splitErr)
}

// ParseEach parses inputs in parallel, and keeps their objects and problems in order.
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
	_ = group.Wait() // Problems are kept per input.
	return slices.Concat(objects...), errors.Join(problems...)
}

// FromValue makes objects of a value that was written inline at node.
func FromValue(file string, node *yaml.Node, value any) ([]*Object, error) {
	return flatten(value, Position{file, node.Line}, func() (*yaml.Node, int) { return node, 0 })
}

func (d document) parse() ([]*Object, error) {
	var value any
	var err error
	if d.isJSON {
		err = utiljson.Unmarshal(d.text, &value)
	} else {
		value, err = DecodeYAML(d.text)
	}
	if err != nil {
		return nil, SyntaxError(d.start, err)
	}
	if d.hidesMore() {
		return nil, d.firstContent().Errorf("text follows the end of this document and would be ignored; " +
			"put --- between documents, and end lines with LF or CRLF")
	}
	if value == nil {
		return nil, nil
	}
	return flatten(value, d.firstContent(), sync.OnceValues(func() (*yaml.Node, int) {
		var root yaml.Node
		if yaml.Unmarshal(d.text, &root) != nil || len(root.Content) == 0 {
			return nil, 0
		}
		return root.Content[0], d.start.Line - 1
	}))
}

// hidesMore finds text that the YAML library drops in silence, as it reads one document only.
func (d document) hidesMore() bool {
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

// mayEndEarly spares ordinary documents a second parse: a mapping that starts
// in the first column runs to the end, unless a marker ends it.
func (d document) mayEndEarly() bool {
	if bytes.Contains(d.text, []byte("\n...")) || bytes.ContainsRune(d.text, '\r') {
		return true
	}
	for line := range bytes.Lines(d.text) {
		if !isBlank(bytes.TrimPrefix(line, []byte("---"))) {
			return line[0] == ' ' || line[0] == '{'
		}
	}
	return false
}

// flatten turns a value into one object, or into its items if it is a list.
func flatten(value any, at Position, source func() (*yaml.Node, int)) ([]*Object, error) {
	fields, ok := value.(map[string]any)
	if !ok {
		return nil, at.Errorf("expected a Kubernetes object with apiVersion, kind and metadata, found %s", describe(value))
	}
	o := &Object{Unstructured: &unstructured.Unstructured{Object: fields}, Position: at, source: source}
	if Map(fields, "sops")["mac"] != nil {
		return nil, at.Errorf("this document is still encrypted with sops; decrypt it first (sops --decrypt)")
	}
	items, hasItems := fields["items"]
	if !hasItems || (!strings.HasSuffix(o.GetKind(), "List") && !o.IsList()) {
		if err := o.check(); err != nil {
			return nil, err
		}
		return []*Object{o}, nil
	}
	list, isList := items.([]any)
	if !isList && items != nil {
		return nil, o.Locate("items").Errorf("items must be a list, found %s", describe(items))
	}
	var objects []*Object
	var problems []error
	for i, item := range list {
		// The items of a typed list, such as RoleList, may leave their type out.
		if m, ok := item.(map[string]any); ok && Text(m, "kind") == "" && Text(m, "apiVersion") == "" {
			m["kind"], m["apiVersion"] = strings.TrimSuffix(o.GetKind(), "List"), o.GetAPIVersion()
		}
		path := fmt.Sprintf("items[%d]", i)
		found, err := flatten(item, o.Locate(path), func() (*yaml.Node, int) {
			root, offset := source()
			node, _ := walk(root, path)
			return node, offset
		})
		objects, problems = append(objects, found...), append(problems, err)
	}
	return objects, errors.Join(problems...)
}

// check refuses what can't be addressed. The server judges the rest.
func (o *Object) check() error {
	for _, field := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"} {
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(field, ".")...)
		if _, isText := value.(string); value != nil && !isText {
			return o.Locate(field).Errorf("%s must be text, found %s; put it in quotes", field, describe(value))
		}
	}
	version, versionErr := schema.ParseGroupVersion(o.GetAPIVersion())
	switch {
	case o.GetKind() == "":
		return o.Position.Errorf("this document has no kind")
	case o.GetAPIVersion() == "":
		return o.Position.Errorf("this %s has no apiVersion", o.GetKind())
	case versionErr != nil || version.Version == "":
		return o.Locate("apiVersion").Errorf("apiVersion %q is not VERSION or GROUP/VERSION", o.GetAPIVersion())
	case version.Group == "kustomize.config.k8s.io":
		return o.Position.Errorf("this is a kustomize file, not a manifest; name its folder with `kustomize:` or `apply -k`")
	case o.GetName() == "" && o.GetGenerateName() != "":
		return o.Locate("metadata.generateName").Errorf("this %s has generateName, so each run would make another; give it metadata.name", o.GetKind())
	case o.GetName() == "":
		return o.Position.Errorf("this %s has no metadata.name", o.GetKind())
	case len(content.IsPathSegmentName(o.GetName())) > 0:
		return o.Locate("metadata.name").Errorf("the name %q %s", o.GetName(), content.IsPathSegmentName(o.GetName())[0])
	case o.GetNamespace() != "" && !IsClusterScoped(o.GroupKind()) && len(validation.IsDNS1123Label(o.GetNamespace())) > 0:
		return o.Locate("metadata.namespace").Errorf("%q is not a valid namespace name", o.GetNamespace())
	}
	// apimachinery reads such a map as empty, which would lose all its entries.
	for _, field := range []string{"labels", "annotations"} {
		entries := Map(o.Object, "metadata", field)
		if value := Map(o.Object, "metadata")[field]; value != nil && entries == nil {
			return o.Locate("metadata."+field).Errorf("%s: metadata.%s must be a mapping, found %s", o.ID(), field, describe(value))
		}
		for key, value := range entries {
			if _, isText := value.(string); value != nil && !isText {
				path := fmt.Sprintf("metadata.%s[%s]", field, key)
				return o.Locate(path).Errorf("%s: %s must be text, found %s; put it in quotes", o.ID(), path, describe(value))
			}
		}
	}
	return nil
}

func describe(value any) string {
	switch value.(type) {
	case nil:
		return "nothing"
	case string:
		return "text"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	case map[string]any:
		return "a mapping"
	default:
		return "a number"
	}
}
