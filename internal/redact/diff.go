package redact

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/bootstrap/internal/event"
)

// fieldChange hides the secret values in one field of a diff. Both sides stay valid JSON.
func (r *Redactor) fieldChange(f event.FieldChange) event.FieldChange {
	from, to := decodeJSON(f.From), decodeJSON(f.To)
	hiddenFrom, hiddenTo := r.withoutDecrypted(f.Path, from, to)
	hiddenFrom, hiddenTo = r.value(hiddenFrom), r.value(hiddenTo)
	if before, isText := hiddenFrom.(string); isText {
		if after, isText := hiddenTo.(string); isText {
			hiddenFrom = hidePredecessors(before, after, r.knowsDecrypted())
		}
	}
	if !reflect.DeepEqual(from, hiddenFrom) {
		f.From = encodeJSON(hiddenFrom)
	}
	if !reflect.DeepEqual(to, hiddenTo) {
		f.To = encodeJSON(hiddenTo)
	}
	f.Path = r.key(f.Path)
	return f
}

// value gives a copy of decoded JSON with its secret values hidden. A number that is one becomes a string.
func (r *Redactor) value(value any) any {
	switch value := value.(type) {
	case string:
		return r.withoutShort(r.Text(value))
	case json.Number:
		if r.Text(string(value)) == Hidden {
			return Hidden
		}
	case []any:
		return each(value, r.value)
	case map[string]any:
		hidden := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			hidden[r.key(key)] = r.value(value[key])
		}
		return hidden
	}
	return value
}

// hidePredecessors hides what stood in before where after has a secret value. That was most likely the
// value before a rotation, which no Secret holds any more if an earlier run got only as far as the Secret.
// A commonplace value stays, unless mayBeCommonplace says that secret values can be of that sort.
func hidePredecessors(before, after string, mayBeCommonplace bool) string {
	if !strings.Contains(after, Hidden) {
		return before
	}
	lines, newLines := strings.Split(before, "\n"), strings.Split(after, "\n")
	stays := map[string]bool{}
	for _, line := range newLines {
		stays[line] = true
	}
	for _, newLine := range newLines {
		start, _, hasSecret := strings.Cut(newLine, Hidden)
		if !hasSecret || (len(lines) > 1 && strings.Trim(start, " \t-") == "") {
			continue
		}
		end := newLine[strings.LastIndex(newLine, Hidden)+len(Hidden):]
		for i, line := range lines {
			rest, starts := strings.CutPrefix(line, start)
			if old, ends := strings.CutSuffix(rest, end); starts && ends && !stays[line] && (mayBeCommonplace || !isCommonplace(old)) && !strings.Contains(old, Hidden) {
				lines[i] = start + Hidden + end
			}
		}
	}
	return strings.Join(lines, "\n")
}

// decodeJSON gives nil for an absent value, and takes anything that is not JSON for a string.
func decodeJSON(data json.RawMessage) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if decoder.UseNumber(); decoder.Decode(&value) != nil && len(data) > 0 {
		return string(data)
	}
	return value
}

func encodeJSON(value any) json.RawMessage {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was read from JSON.
	return bytes.TrimSpace(encoded.Bytes())
}
