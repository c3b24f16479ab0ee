package edit

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// content is an object without what only the server writes. It is never changed in place.
type content map[string]any

func contentOf(object *unstructured.Unstructured) content {
	c, metadata := maps.Clone(object.Object), maps.Clone(manifest.Map(object.Object, "metadata"))
	delete(c, "status")
	for _, field := range []string{"managedFields", "resourceVersion", "generation"} {
		delete(metadata, field)
	}
	c["metadata"] = metadata
	return c
}

func (c content) object() *unstructured.Unstructured { return &unstructured.Unstructured{Object: c} }

func (c content) isSecret() bool { return c.object().GroupVersionKind().GroupKind() == manifest.Secret }

// document parses the text under a key of a ConfigMap or Secret.
func (c content) document(key string) (document, error) {
	data := manifest.Map(c, "data")
	text, found := data[key].(string)
	if !found {
		return document{}, fmt.Errorf("it has no key %q; its keys are: %s", key, strings.Join(slices.Sorted(maps.Keys(data)), ", "))
	}
	if c.isSecret() {
		decoded, _ := base64.StdEncoding.DecodeString(text) // The server refuses what is not base64.
		text = string(decoded)
	}
	d, err := parseDocument(text)
	if err != nil {
		return d, fmt.Errorf("key %s: %w", key, err)
	}
	return d, nil
}

// withData sets a key of a ConfigMap or Secret, as it is stored.
func (c content) withData(key string, value any) content {
	changed, data := maps.Clone(c), map[string]any{}
	maps.Copy(data, manifest.Map(c, "data"))
	changed["data"], data[key] = data, value
	return changed
}

func (c content) withText(key, text string) content {
	if c.isSecret() {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	return c.withData(key, text)
}

// within has transform change the object or, if key is set, the document under that key. It passes over a key with no document.
func (c content) within(key string, transform func(any) any) content {
	if key == "" {
		return transform(map[string]any(c)).(map[string]any)
	}
	d, err := c.document(key)
	if err != nil {
		return c
	}
	return c.withText(key, d.with(transform(d.value), document{}))
}

// undo puts a change's earlier value back, and reports whether the new one was still there.
func (c content) undo(recorded record.Change, force bool) (_ content, held bool) {
	c = c.within(recorded.In, func(value any) any {
		value, held = undo(value, recorded, force)
		return value
	})
	return c, held
}

func (c content) redo(asked change) content {
	return c.within(asked.In, func(value any) any { return redo(value, asked) })
}

// changesTo compares two states of an object, and looks into the documents under the given keys.
func (c content) changesTo(after content, keys []string) []change {
	var inner []change
	for _, key := range keys {
		was, wasErr := c.document(key)
		is, isErr := after.document(key)
		if wasErr != nil || isErr != nil {
			continue
		}
		for _, found := range compare(nil, holding(was.value), holding(is.value)) {
			found.In = key
			inner = append(inner, found)
		}
		after = after.withText(key, was.text)
	}
	return append(compare(nil, holding(map[string]any(c)), holding(map[string]any(after))), inner...)
}

// opened gives the object with the documents under the given keys in place of their texts.
func (c content) opened(keys []string) *unstructured.Unstructured {
	opened := c
	for _, key := range keys {
		if d, err := c.document(key); err == nil {
			opened = opened.withData(key, d.value)
		}
	}
	return opened.object()
}
