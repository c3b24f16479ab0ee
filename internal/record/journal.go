package record

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
)

// JournalFormat is the version of a stored Journal. docs/edits.md describes it.
const JournalFormat = 1

const journalKey = "journal"

// Journal is what one addon's edits have changed in one object, with the earlier values. It is saved before the
// object is written. It never holds a value that an edit has set, as that may be secret.
type Journal struct {
	Object manifest.ID `json:"object"`
	// Version is the API version that the paths of the changes are for.
	Version string `json:"version,omitempty"`
	// UID is empty in a journal that holds nothing.
	UID types.UID `json:"uid,omitempty"`
	// Patches is the hash of the edits' patches. Asked is the hash of the changes that those ask for, and is empty
	// from the intent to write until the write is confirmed.
	Patches string `json:"patches,omitempty"`
	Asked   string `json:"asked,omitempty"`
	// Changes are undone from the last to the first. While Asked is empty they are those of both the state before
	// the write and the state after it.
	Changes []Change `json:"changes,omitempty"`
	// Texts has the earlier text under each key that an edit with `in` has changed.
	Texts map[string]string `json:"texts,omitempty"`
	// Owners are the field managers that the object had before its first edit.
	Owners []string `json:"owners,omitempty"`
	// Restart lists the workloads that are restarted when the object is written. RestartAt is the time of a write
	// whose restarts may not have been made yet.
	Restart   []manifest.ID `json:"restart,omitempty"`
	RestartAt string        `json:"restartAt,omitempty"`

	// Unreadable is set, beside Object alone, where this user may not read a Secret's journal. It fails only what needs the journal.
	Unreadable error `json:"-"`
}

// Change is one value that an edit has added, replaced or removed.
type Change struct {
	// In is the key of a ConfigMap or Secret in whose text Path starts, or "" if it starts at the object.
	In   string `json:"in,omitempty"`
	Path []Step `json:"path"`
	// Index is the place in its list of an item that was added or removed.
	Index int `json:"index,omitempty"`
	// Before is the earlier value, and After the hash of the new one. Each is empty where there is no value.
	Before json.RawMessage `json:"before,omitempty"`
	After  string          `json:"after,omitempty"`
	// Parent marks a mapping or list that came with its first value or went with its last. Those have changes of their own.
	Parent bool `json:"parent,omitempty"`
	// Derived marks a change that the server made along with those that were asked for, such as a default.
	Derived bool `json:"derived,omitempty"`
}

// Step leads to a key of a mapping, unless one of the other two fields is set.
type Step struct {
	Key string `json:"key,omitempty"`
	// Name leads to the item of a list that has this name.
	Name string `json:"name,omitempty"`
	// Item leads to an item that has no name. It is always the last step, and the change's values say which item is meant.
	Item bool `json:"item,omitempty"`
}

// Same reports whether two changes lead to the same value in the same place.
func (c Change) Same(other Change) bool {
	return c.In == other.In && slices.Equal(c.Path, other.Path) && c.After == other.After && (!c.IsItem() || bytes.Equal(c.Before, other.Before))
}

// IsItem reports whether the change is to a list's item that has no name.
func (c Change) IsItem() bool { return len(c.Path) > 0 && c.Path[len(c.Path)-1].Item }

// Edited lists the objects that have a journal in the record.
func (r *Record) Edited() []manifest.ID {
	return slices.SortedFunc(maps.Keys(r.Journals), manifest.ID.Compare)
}

// EditedWorkloads lists the workloads that the addon's edits change or restart.
func (r *Record) EditedWorkloads() (workloads []manifest.ID) {
	for id, journal := range r.Journals {
		if workloads = append(workloads, journal.Restart...); manifest.IsRestartable(id.GroupKind()) {
			workloads = append(workloads, id)
		}
	}
	slices.SortFunc(workloads, manifest.ID.Compare)
	return slices.Compact(workloads)
}

// JournalKey says whose a journal is.
type JournalKey struct {
	StateNamespace string `json:"stateNamespace"`
	Name           string `json:"name"`
	Addon          string `json:"addon"`
}

// storedJournal is the JSON in a journal's Secret.
type storedJournal struct {
	Format int `json:"format"`
	JournalKey
	Journal
}

// SecretName gives the name of the Secret that holds the journal of an object.
func (k JournalKey) SecretName(object manifest.ID) string {
	identity := fmt.Appendf(nil, "%s/%s/%s/%s/%s", k.StateNamespace, object.Group, object.Kind, object.Namespace, object.Name)
	return fmt.Sprintf("bootstrap.%s.%s.edit-%.10x", k.Name, k.Addon, sha256.Sum256(identity))
}

// Encode gives the data of a journal's Secret.
func (k JournalKey) Encode(journal *Journal) (map[string][]byte, error) {
	data, err := json.Marshal(storedJournal{JournalFormat, k, *journal})
	return map[string][]byte{journalKey: data, checksumKey: checksum(data)}, err
}

// DecodeJournal reads a journal's Secret.
func DecodeJournal(secret *corev1.Secret) (JournalKey, *Journal, error) {
	data := secret.Data[journalKey]
	var stored storedJournal
	err := json.Unmarshal(data, &stored)
	subject := fmt.Sprintf("the journal of edits in Secret %s/%s", secret.Namespace, secret.Name)
	switch {
	case stored.Format > JournalFormat:
		message := fmt.Sprintf("%s has format %d, and this version of bootstrap reads up to format %d", subject, stored.Format, JournalFormat)
		return JournalKey{}, nil, &event.Failure{Message: message, Cause: event.Cause{Advice: "upgrade bootstrap"}}
	case !bytes.Equal(secret.Data[checksumKey], checksum(data)):
		err = errors.New("its checksum does not match")
	case err == nil && stored.SecretName(stored.Object) != secret.Name:
		err = fmt.Errorf("its content belongs to %s", stored.SecretName(stored.Object))
	}
	if err != nil {
		return JournalKey{}, nil, &event.Failure{
			Message: fmt.Sprintf("%s is damaged: %v", subject, err),
			Cause:   event.Cause{Advice: "restore that Secret from a backup, or delete it: the edited object then keeps its present values for good"},
		}
	}
	return stored.JournalKey, &stored.Journal, nil
}
