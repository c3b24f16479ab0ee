// Package redact hides secret values in what a command reports.
//
// A Redactor is told the secrets of one call as they turn up, and all that leaves the call passes through it.
// It works on the typed fields of package event, so identities, states and the structure of JSON are never touched.
package redact

import (
	"slices"
	"strings"
	"sync"
)

// Hidden stands in the place of a secret value.
const Hidden = "(hidden)"

// Redactor knows secret values, and hides them. Its zero value knows none. It is safe for concurrent use.
type Redactor struct {
	mu sync.RWMutex
	// pending are values of Secrets that are not in the index yet. They wait for the first text to search,
	// which a run with nothing to say never has.
	pending []string
	secrets index
	// variables holds the values that become secret once a Secret turns out to contain them.
	variables index
	// decrypted has the keys that each decrypted value stood under, and short lists those too short for the index.
	decrypted map[string][]string
	short     []string
	// names are those of objects, namespaces and addons. The output shows them anyway.
	names map[string]bool
	// mayHoldNames says that a key such as tlsSecret was taken for a credential, though it may only name a Secret.
	mayHoldNames bool
	// held has the values of Secrets by their namespace, as far as that is known.
	held map[string][]string
	// hidesFormer is set by HideFormerValues.
	hidesFormer bool
}

// Text hides the secret values in text.
func (r *Redactor) Text(text string) string { return r.hide(text, func(string) bool { return true }) }

// key is Text for a field's name or path. A value that is a mere word is there by coincidence.
func (r *Redactor) key(text string) string {
	return r.hide(text, func(value string) bool { return !isWord(value) })
}

// hide replaces the secret values that wanted accepts.
func (r *Redactor) hide(text string, wanted func(value string) bool) string {
	if len(text) < minLength {
		return text
	}
	r.indexPending()
	r.mu.RLock()
	found := r.secrets.find(text, func(text string, m match) bool { return wanted(m.value) && !r.isInName(text, m) })
	found = append(found, r.findCut(text)...)
	found = append(found, r.findDecrypted(text)...)
	r.mu.RUnlock()
	return replace(text, found)
}

// replace puts Hidden in the place of each match. Matches may overlap.
func replace(text string, found []match) string {
	if len(found) == 0 {
		return text
	}
	slices.SortFunc(found, func(a, b match) int { return a.start - b.start })
	var out strings.Builder
	end := 0
	for i, m := range found {
		if i == 0 || m.start > end {
			out.WriteString(text[end:m.start] + Hidden)
		}
		end = max(end, m.end)
	}
	return out.String() + text[end:]
}

// indexPending moves the pending values into the index, with their parts and the variables that they contain.
func (r *Redactor) indexPending() {
	r.mu.RLock()
	isDone := len(r.pending) == 0
	r.mu.RUnlock()
	if isDone {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	slices.Sort(r.pending) // A Secret is learnt when it is loaded, rendered, read and sent.
	for _, value := range slices.Compact(r.pending) {
		for _, part := range partsOf(value) {
			r.secrets.add(part)
		}
		if strings.HasPrefix(value, "-----BEGIN ") {
			continue // Keys and certificates are most of the bytes in Secrets, and each of their lines is secret already.
		}
		for _, m := range r.variables.find(value, func(string, match) bool { return true }) {
			r.secrets.add(m.value)
		}
	}
	r.pending = nil
}

// maxNameLength is Kubernetes' limit on the name of an object.
const maxNameLength = 253

// isInName reports whether a match is all or part of a known name, or of the known start of a pod's generated name.
func (r *Redactor) isInName(text string, m match) bool {
	if r.names[m.value] {
		return true
	}
	isInner := func(c byte) bool { return isAlphanumeric(c) || c == '-' || c == '.' }
	start := m.start
	for start > 0 && m.end-start < maxNameLength && isInner(text[start-1]) {
		start--
	}
	for end := m.end; end <= len(text) && end-start <= maxNameLength; end++ {
		if (end == len(text) || !isAlphanumeric(text[end])) && r.names[text[start:end]] {
			return true
		}
		if end < len(text) && !isInner(text[end]) {
			break
		}
	}
	return false
}

// ellipsis marks the place where a text was cut short.
const ellipsis = "..."

// findCut lists the starts of secret values that break off at an ellipsis.
func (r *Redactor) findCut(text string) []match {
	var found []match
	for done := 0; len(r.secrets.values) > 0; {
		next := strings.Index(text[done:], ellipsis)
		if next < 0 {
			break
		}
		end := done + next
		for start := max(done, end-maxPiece); start+distinctiveLength <= end; start++ {
			if rest := text[start:end]; r.secrets.hasLonger(rest) && isDistinctive(rest) && !r.names[rest] {
				found = append(found, match{start, end, rest})
				break
			}
		}
		done = end + len(ellipsis)
	}
	return found
}

// cutText is Text for a text that the server may have cut short without a mark.
func (r *Redactor) cutText(text string) string {
	return strings.TrimSuffix(r.Text(text+ellipsis), ellipsis)
}
