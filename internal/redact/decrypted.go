package redact

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/bootstrap/internal/manifest"
)

// A user who has encrypted a value has said that it is secret, however short or commonplace it is. To hide every 3
// and every true would garble all output, so this file hides such a value by the place where it stands.

// LearnDecrypted makes a value secret that was encrypted under key, which is empty for a whole file.
func (r *Redactor) LearnDecrypted(key, value string) {
	if value = strings.TrimSpace(value); value == "" {
		return
	}
	r.learnUnderKey(key, value)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.decrypted == nil {
		r.decrypted = map[string][]string{}
	}
	if r.decrypted[value] == nil && len(value) < minLength && !isEverywhere(value) {
		r.short = append(r.short, value)
	}
	if !slices.Contains(r.decrypted[value], key) {
		r.decrypted[value] = append(r.decrypted[value], key)
	}
}

// isEverywhere reports whether so many fields have a value that only its key can tell the secret one from the others.
func isEverywhere(value string) bool { return len(value) == 1 || value == "true" || value == "false" }

// wasUnderKeyLike reports whether a value was decrypted under a key that has a word in common with a field's path,
// as replicaCount has with spec.replicas.
func (r *Redactor) wasUnderKeyLike(path, value string) bool {
	return slices.ContainsFunc(r.decrypted[value], func(key string) bool {
		words := wordsOf(path) + " "
		return key == "" || key == path || slices.ContainsFunc(strings.Fields(wordsOf(key)), func(word string) bool {
			return strings.Contains(words, " "+word+" ") || (len(word) >= minLength && strings.Contains(words, word))
		})
	})
}

// isDecrypted reports whether the whole value of the field at path is taken for a decrypted one.
func (r *Redactor) isDecrypted(path, value string) bool {
	if isEverywhere(value) || r.names[value] {
		return r.wasUnderKeyLike(path, value)
	}
	return r.decrypted[value] != nil
}

var (
	// keyBeforeValue matches the start of KEY: VALUE or KEY=VALUE, which may itself be quoted.
	keyBeforeValue = regexp.MustCompile(`([\w.-]+)\\?["']?[ \t]*[:=][ \t]*\\?["']?`)
	bareValue      = regexp.MustCompile(`^[^\s"'\\,;&:(){}\[\]]+`)
)

// findDecrypted lists the places in a message or a file where a decrypted value follows its key, or is quoted.
func (r *Redactor) findDecrypted(text string) []match {
	if len(r.decrypted) == 0 {
		return nil
	}
	var found []match
	for _, at := range keyBeforeValue.FindAllStringSubmatchIndex(text, -1) {
		key, value := text[at[2]:at[3]], strings.TrimSuffix(bareValue.FindString(text[at[1]:]), ".")
		// The API server's refusals read "Invalid value: 3".
		if !r.names[value] && (r.wasUnderKeyLike(key, value) || (strings.EqualFold(key, "value") && r.decrypted[value] != nil)) {
			found = append(found, match{at[1], at[1] + len(value), value})
		}
	}
	isQuote := func(c byte) bool { return strings.IndexByte(`"'\`, c) >= 0 }
	return append(found, r.findShort(text, func(m match) bool {
		return m.start > 0 && m.end < len(text) && isQuote(text[m.start-1]) && isQuote(text[m.end])
	})...)
}

// findShort lists the places, of those that wanted accepts, where a text holds a decrypted value of two or three bytes.
func (r *Redactor) findShort(text string, wanted func(match) bool) []match {
	var found []match
	for _, value := range r.short {
		for done := 0; !r.names[value]; {
			next := strings.Index(text[done:], value)
			if next < 0 {
				break
			}
			done += next + len(value)
			if m := (match{done - len(value), done, value}); wanted(m) {
				found = append(found, m)
			}
		}
	}
	return found
}

// withoutShort hides the short decrypted values that stand as words of their own in a text of a diff.
func (r *Redactor) withoutShort(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return replace(text, r.findShortWords(text))
}

func (r *Redactor) findShortWords(text string) []match {
	continuesWord := func(i int) bool {
		return i >= 0 && i < len(text) && (isAlphanumeric(text[i]) || strings.IndexByte("._-", text[i]) >= 0)
	}
	return r.findShort(text, func(m match) bool { return !continuesWord(m.start-1) && !continuesWord(m.end) })
}

func (r *Redactor) knowsDecrypted() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.decrypted) > 0
}

// withoutDecrypted hides those scalars of a changed field that are decrypted values. It also hides what they replace,
// which was most likely encrypted in its time.
func (r *Redactor) withoutDecrypted(path string, from, to any) (_, _ any) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	type place struct{ path, value string }
	isSecret, isShown := map[string]bool{}, map[place]bool{}
	to = hideScalars(path, to, func(path, value string) bool {
		hide := r.isDecrypted(path, value)
		isSecret[path], isShown[place{path, value}] = isSecret[path] || hide, !hide
		return hide
	})
	from = hideScalars(path, from, func(path, value string) bool {
		return r.isDecrypted(path, value) || ((isSecret[path] || r.hidesFormer) && !isShown[place{path, value}])
	})
	return from, to
}

// hideScalars returns a copy of decoded JSON with Hidden for each scalar that hide accepts. In the paths that hide
// gets, an item of a list has its name, if any, and no index.
func hideScalars(path string, value any, hide func(path, value string) bool) any {
	switch value := value.(type) {
	case string, json.Number, bool:
		if hide(path, strings.TrimSpace(fmt.Sprint(value))) {
			return Hidden
		}
	case []any:
		return each(value, func(item any) any {
			fields, _ := item.(map[string]any)
			return hideScalars(path+"["+manifest.Text(fields, "name")+"]", item, hide)
		})
	case map[string]any:
		hidden := make(map[string]any, len(value))
		for key, child := range value {
			hidden[key] = hideScalars(path+"."+key, child, hide)
		}
		return hidden
	}
	return value
}
