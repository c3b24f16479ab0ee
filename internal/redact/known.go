package redact

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/bootstrap/internal/manifest"
)

// Known is the secret values that some content holds. It is stored beside that content, so that a run which has
// neither the config nor its keys hides the same values.
type Known struct {
	Values []string `json:"values,omitempty"`
	// Decrypted has the keys that each value from sops stood under.
	Decrypted map[string][]string `json:"decrypted,omitempty"`
}

// All lists the values of both sorts.
func (k Known) All() []string {
	return slices.AppendSeq(slices.Clone(k.Values), maps.Keys(k.Decrypted))
}

// Add adds the values of another.
func (k *Known) Add(other Known) {
	k.Values = slices.Compact(slices.Sorted(slices.Values(append(k.Values, other.Values...))))
	if k.Decrypted == nil {
		k.Decrypted = map[string][]string{}
	}
	maps.Copy(k.Decrypted, other.Decrypted)
}

// FindIn gives the secret values at any depth of decoded JSON, in its keys too: all that a diff of it would hide.
func (r *Redactor) FindIn(content any) Known {
	r.indexPending()
	r.mu.RLock()
	defer r.mu.RUnlock()
	known := Known{Decrypted: map[string][]string{}}
	if len(r.secrets.values)+len(r.decrypted) > 0 {
		r.findIn("", content, &known)
	}
	return known
}

func (r *Redactor) findIn(path string, content any, known *Known) {
	switch content := content.(type) {
	case nil:
	case []any:
		for _, item := range content {
			fields, _ := item.(map[string]any)
			r.findIn(path+"["+manifest.Text(fields, "name")+"]", item, known)
		}
	case map[string]any:
		for key, child := range content {
			for _, m := range r.secrets.find(key, func(text string, m match) bool { return !isWord(m.value) && !r.isInName(text, m) }) {
				known.Values = append(known.Values, m.value)
			}
			r.findIn(path+"."+key, child, known)
		}
	default:
		text := strings.TrimSpace(fmt.Sprint(content))
		found := slices.Concat(r.secrets.find(text, func(text string, m match) bool { return !r.isInName(text, m) }), r.findDecrypted(text), r.findShortWords(text))
		if r.isDecrypted(path, text) {
			found = append(found, match{value: text})
		}
		for _, m := range found {
			if keys := r.decrypted[m.value]; keys != nil {
				known.Decrypted[m.value] = slices.Clone(keys)
			} else {
				known.Values = append(known.Values, m.value)
			}
		}
	}
}

// LearnKnown learns what FindIn has found in an earlier run.
func (r *Redactor) LearnKnown(known Known) {
	r.Learn(known.Values...)
	for value, keys := range known.Decrypted {
		for _, key := range keys {
			r.LearnDecrypted(key, value)
		}
	}
}

// LearnHeld is Learn for the values of a Secret. namespace is "" if it is not known yet.
func (r *Redactor) LearnHeld(namespace string, values ...string) {
	if r.Learn(values...); namespace == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held == nil {
		r.held = map[string][]string{}
	}
	r.held[namespace] = append(r.held[namespace], values...)
}

// Holders lists the namespaces in which a Secret is known to hold one of the values, in any encoding.
func (r *Redactor) Holders(known Known) []string {
	var wanted index
	for _, value := range known.All() {
		wanted.add(value)
	}
	holds := func(value string) bool { return len(wanted.find(value, func(string, match) bool { return true })) > 0 }
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.held)), func(namespace string) bool { return !slices.ContainsFunc(r.held[namespace], holds) })
}

// HideFormerValues has diffs hide all that an object holds now. That is for when nothing tells which of its values are secret.
func (r *Redactor) HideFormerValues() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hidesFormer = true
}
