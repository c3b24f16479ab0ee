package edit

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// patched applies, in order, those of an addon's edits that select the object. An edit's selector sees what the
// edits before it have set. seen is the same object with what other addons have set, and is for selectors alone.
func patched(base, seen content, edits []manifest.Edit) (_ content, applied []manifest.Edit, _ error) {
	for _, e := range edits {
		if !e.Selects(base.object()) && !e.Selects(seen.object()) {
			continue
		}
		var err error
		if base, err = patch(base, e); err != nil {
			return nil, nil, e.Position.Errorf("its edit can't be applied: %v", err)
		}
		if alsoPatched, err := patch(seen, e); err == nil {
			seen = alsoPatched
		}
		applied = append(applied, e)
	}
	return base, applied, nil
}

func patch(c content, e manifest.Edit) (content, error) {
	if e.In != "" {
		d, err := c.document(e.In)
		if err != nil {
			return nil, err
		}
		value, err := manifest.PatchDocument(d.value, withSafeAppends(d.value, e.Body))
		if err != nil {
			return nil, err
		}
		return c.withText(e.In, d.with(value, document{})), nil
	}
	result, err := manifest.PatchContent(c, withMergedTaints(c, withSafeAppends(map[string]any(c), e.Body)))
	if err != nil {
		return nil, err
	}
	if _, found := result["status"]; found {
		return nil, errors.New("a status is for its controller to write")
	}
	if c = result; c.isSecret() {
		for key, value := range manifest.Map(result, "stringData") {
			text, isText := value.(string)
			if !isText {
				return nil, errors.New("stringData." + key + " must be text; put it in quotes")
			}
			c = c.withText(key, text)
		}
		c = maps.Clone(c)
		delete(c, "stringData")
	}
	return c, nil
}

// withSafeAppends adapts the operations of a JSON patch that append to a list, so that they mean "have this item" on
// any object: a list that is missing is made, an item takes the place of one with its name, and nothing is appended to
// a list that has all the items already.
func withSafeAppends(value, body any) any {
	operations, isList := body.([]any)
	if !isList {
		return body
	}
	appendsTo := func(operation any) (list string, item any, isAppend bool) {
		fields, _ := operation.(map[string]any)
		list, isAppend = strings.CutSuffix(manifest.Text(fields, "path"), "/-")
		return list, fields["value"], isAppend && fields["op"] == "add"
	}
	adapted := []any{}
	for _, operation := range operations {
		path, item, isAppend := appendsTo(operation)
		if !isAppend {
			adapted = append(adapted, operation)
			continue
		}
		sofar, err := manifest.PatchDocument(value, adapted)
		if err != nil {
			return body // The caller meets the same error.
		}
		if atPointer(sofar, path) == nil {
			adapted = append(adapted, map[string]any{"op": "add", "path": path, "value": []any{}})
		}
		list, _ := atPointer(sofar, path).([]any)
		original, _ := atPointer(value, path).([]any)
		if i := indexOf(list, record.Step{Name: nameOf(item)}, nil); nameOf(item) != "" && i >= 0 && hasNames(list) {
			adapted = append(adapted, map[string]any{"op": "replace", "path": path + "/" + strconv.Itoa(i), "value": item})
		} else if slices.ContainsFunc(operations, func(other any) bool {
			otherPath, item, isAppend := appendsTo(other)
			isItem := hashing(holding(item).hash())
			return isAppend && otherPath == path && (!slices.ContainsFunc(original, isItem) || !slices.ContainsFunc(list, isItem))
		}) {
			adapted = append(adapted, operation)
		}
	}
	return adapted
}

// atPointer gives the value at a JSON pointer, or nil.
func atPointer(value any, pointer string) any {
	for _, token := range strings.Split(pointer, "/")[1:] {
		list, _ := value.([]any)
		mapping, _ := value.(map[string]any)
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(list) {
			value = list[i]
		} else {
			value = mapping[strings.NewReplacer("~1", "/", "~0", "~").Replace(token)]
		}
	}
	return value
}
