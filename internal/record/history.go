package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/bootstrap/internal/event"
)

// HistoryFormat is the version of a history's Secret, and of the revisions that it lists. docs/history.md describes both.
const HistoryFormat = 1

const historyKey = "history"

// History lists an addon's revisions. It is one Secret, so that a revision comes into use in one write, after its parts.
type History struct {
	// Limit is the config's `history` at the last write, for a rollback, which has no config.
	Limit     int        `json:"limit"`
	Revisions []Revision `json:"revisions"` // oldest first
	// Garbage lists the parts that may exist, but that no revision uses. A part is listed here before it is written, so a kill leaves no orphan.
	Garbage []RevisionPart `json:"garbage,omitempty"`

	// Unreadable says why the Secret could not be read. The history is then empty.
	Unreadable error `json:"-"`
	// IsNewer says that only a later release can read it, so that this one must leave it alone.
	IsNewer bool `json:"-"`
}

// Revision is one entry of a history.
type Revision struct {
	event.Revision
	// Digest is the hash of what the revision asks of the cluster.
	Digest string `json:"digest"`
	// Precautions are what a rollback from this revision has to heed. Package revision has their form.
	Precautions json.RawMessage `json:"precautions,omitempty"`
	// Parts hold its stack. There are none until all are written.
	Parts []RevisionPart `json:"parts,omitempty"`
}

// RevisionPart is one of the Secrets that hold a revision's stack.
type RevisionPart struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// SHA256 is that of the content. It also keeps someone who may write only to the part's namespace from choosing what a rollback applies.
	SHA256 string `json:"sha256"`
}

// Number is the revision's number.
func (r Revision) Number() int { return r.Revision.Revision }

// IsGood reports whether the revision's run succeeded.
func (r Revision) IsGood() bool { return r.State == event.Ready || r.State == event.Applied }

// Latest gives the newest revision, or nil. A nil history has none.
func (h *History) Latest() *Revision {
	return h.newest(func(Revision) bool { return true })
}

// LastGood gives the newest good revision, or nil.
func (h *History) LastGood() *Revision { return h.newest(Revision.IsGood) }

// Find gives the revision with that number, or nil.
func (h *History) Find(number int) *Revision {
	return h.newest(func(r Revision) bool { return r.Number() == number })
}

// Previous gives the number of the revision that a rollback goes to unless it is told, or 0 if there is none.
func (h *History) Previous() int {
	latest := h.Latest()
	if latest == nil {
		return 0
	}
	// A rollback that is run again must not take its first try for the change to undo. But one to a revision that has never worked is not repeated once it has failed.
	if target := h.Find(latest.RollbackTo); target != nil && !latest.IsGood() && (target.IsGood() || latest.State != event.Failed) {
		return latest.RollbackTo
	}
	if before := h.newest(func(r Revision) bool { return r.IsGood() && r.Number() < latest.Number() }); before != nil {
		return before.Number()
	}
	return 0
}

func (h *History) newest(wanted func(Revision) bool) *Revision {
	if h != nil {
		for i, r := range slices.Backward(h.Revisions) {
			if wanted(r) {
				return &h.Revisions[i]
			}
		}
	}
	return nil
}

// IsSettledAt reports whether the latest revision is a good one with that digest, so that a run needs no new one.
func (h *History) IsSettledAt(digest string) bool {
	latest := h.Latest()
	return latest != nil && latest.IsGood() && latest.Digest == digest
}

// Open makes a run's revision the latest, and numbers it. Another try at a stack that has not succeeded yet
// takes the place of the last try, so that a job which fails every hour doesn't push the good revisions out.
func (h *History) Open(r Revision) {
	switch latest := h.Latest(); {
	case latest == nil:
		r.Revision.Revision = 1
		h.Revisions = []Revision{r}
	case latest.Digest == r.Digest && !latest.IsGood() && latest.Number() != r.RollbackTo:
		r.Revision.Revision, r.Parts = latest.Number(), latest.Parts
		*latest = r
	default:
		r.Revision.Revision = latest.Number() + 1
		h.Revisions = append(h.Revisions, r)
	}
}

// Discard moves a revision's parts to the garbage.
func (h *History) Discard(r *Revision) {
	h.Garbage, r.Parts = append(h.Garbage, r.Parts...), nil
}

// Trim drops the oldest revisions beyond the limit, and reports whether there were any. It spares the latest, and
// the one that a failure leaves to go back to.
func (h *History) Trim() bool {
	spared := []int{}
	if latest := h.Latest(); latest != nil && !latest.IsGood() {
		spared = append(spared, h.Previous())
	}
	for _, r := range []*Revision{h.Latest(), h.LastGood()} {
		if r != nil {
			spared = append(spared, r.Number())
		}
	}
	excess, before := len(h.Revisions)-h.Limit, len(h.Revisions)
	h.Revisions = slices.DeleteFunc(h.Revisions, func(r Revision) bool {
		if excess <= 0 || slices.Contains(spared, r.Number()) {
			return false
		}
		excess--
		h.Discard(&r)
		return true
	})
	return len(h.Revisions) < before
}

// storedHistory is the JSON in a history's Secret.
type storedHistory struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	Addon  string `json:"addon"`
	*History
}

// HistoryName gives the name of the Secret that holds an addon's history.
func HistoryName(config, addon string) string {
	return fmt.Sprintf("bootstrap.%s.%s.history", config, addon)
}

// Encode gives the data of a history's Secret.
func (h *History) Encode(config, addon string) (map[string][]byte, error) {
	data, err := json.Marshal(storedHistory{HistoryFormat, config, addon, h})
	return map[string][]byte{historyKey: data, checksumKey: checksum(data)}, err
}

// DecodeHistory reads a history's Secret. One that can't be read must stop nothing but a rollback, so the reason is in the result.
func DecodeHistory(secret *corev1.Secret) *History {
	data := secret.Data[historyKey]
	stored := storedHistory{History: &History{}}
	err := json.Unmarshal(data, &stored)
	subject := fmt.Sprintf("the history in Secret %s/%s", secret.Namespace, secret.Name)
	switch {
	case stored.Format > HistoryFormat:
		return &History{IsNewer: true, Unreadable: fmt.Errorf("%s has format %d, and this version of bootstrap reads up to format %d", subject, stored.Format, HistoryFormat)}
	case !bytes.Equal(secret.Data[checksumKey], checksum(data)):
		err = errors.New("its checksum does not match")
	case err == nil && HistoryName(stored.Name, stored.Addon) != secret.Name:
		err = fmt.Errorf("its content belongs to %s", HistoryName(stored.Name, stored.Addon))
	}
	if err != nil {
		return &History{Unreadable: fmt.Errorf("%s is damaged: %w", subject, err)}
	}
	return stored.History
}
