// Package diff compares two states of an object, or an object with its manifest.
package diff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/redact"
)

// Between lists the fields in which two states of an object differ. A Secret's values are hidden.
func Between(before, after *unstructured.Unstructured) []event.FieldChange {
	walker := differ{secret: isSecret(before)}
	walker.compare("", withoutServerFields(before), withoutServerFields(after))
	return walker.changes
}

// Declared is Between for a manifest that no server has seen. It compares only the fields that the manifest sets.
func Declared(live, declared *unstructured.Unstructured) []event.FieldChange {
	walker := differ{secret: isSecret(live), onlyDeclared: true}
	walker.compare("", withoutServerFields(live), withoutServerFields(declared))
	return walker.changes
}

func isSecret(u *unstructured.Unstructured) bool {
	return u.GroupVersionKind().GroupKind() == manifest.Secret
}

// withoutServerFields leaves out what the server keeps for itself.
func withoutServerFields(u *unstructured.Unstructured) map[string]any {
	content := maps.Clone(u.Object)
	delete(content, "status")
	delete(content, "apiVersion")
	metadata := maps.Clone(manifest.Map(content, "metadata"))
	for _, field := range []string{"managedFields", "resourceVersion", "generation"} {
		delete(metadata, field)
	}
	content["metadata"] = metadata
	return content
}

// differ collects the differences between two states of an object.
type differ struct {
	secret       bool
	onlyDeclared bool // ignore what only the earlier state has
	changes      []event.FieldChange
}

func (d *differ) compare(path string, before, after any) {
	if reflect.DeepEqual(before, after) || (d.onlyDeclared && (after == nil || isStoredAs(after, before))) {
		return
	}
	beforeMap, wasMap := before.(map[string]any)
	afterMap, isMap := after.(map[string]any)
	beforeList, wasList := before.([]any)
	afterList, isList := after.([]any)
	switch {
	case (wasMap || before == nil) && (isMap || after == nil) && len(beforeMap)+len(afterMap) > 0:
		for _, key := range unionOfKeys(beforeMap, afterMap) {
			d.compare(managed.Child(path, key), beforeMap[key], afterMap[key])
		}
	case wasList && isList:
		d.compareLists(path, beforeList, afterList)
	default:
		d.changes = append(d.changes, event.FieldChange{Path: path, From: d.show(path, before), To: d.show(path, after)})
	}
}

// compareLists pairs items by name where they have one, so that an insertion shows as just that.
func (d *differ) compareLists(path string, before, after []any) {
	beforeNamed, afterNamed := byName(before), byName(after)
	if found := len(d.changes); beforeNamed != nil && afterNamed != nil {
		for _, name := range unionOfKeys(beforeNamed, afterNamed) {
			d.compare(fmt.Sprintf("%s[name=%s]", path, name), beforeNamed[name], afterNamed[name])
		}
		if len(d.changes) > found || d.onlyDeclared {
			return
		}
	}
	if len(before) != len(after) {
		d.changes = append(d.changes, event.FieldChange{Path: path, From: d.show(path, before), To: d.show(path, after)})
		return
	}
	for i := range before {
		d.compare(fmt.Sprintf("%s[%d]", path, i), before[i], after[i])
	}
}

// byName indexes a list by its items' names. It gives nil unless each item has a name of its own.
func byName(list []any) map[string]any {
	named := map[string]any{}
	for _, item := range list {
		content, _ := item.(map[string]any)
		name := manifest.Text(content, "name")
		if name == "" || named[name] != nil {
			return nil
		}
		named[name] = item
	}
	return named
}

func unionOfKeys(a, b map[string]any) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// show encodes a value for a FieldChange. Of a Secret it shows only the fields that can't hold its values.
func (d *differ) show(path string, value any) json.RawMessage {
	if value == nil {
		return nil
	}
	// kubectl, kapp and k3s copy the whole Secret into an annotation.
	harmless := path == "type" || path == "immutable" || strings.HasPrefix(path, "metadata.labels") || strings.Contains(path, plan.OwnerAnnotation) || strings.Contains(path, plan.ScopeAnnotation)
	if d.secret && !harmless {
		value = redact.Hidden
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was read from JSON.
	return bytes.TrimSpace(encoded.Bytes())
}
