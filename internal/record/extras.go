package record

import (
	"bytes"
	"encoding/json"

	"example.com/bootstrap/internal/installer"
)

// extrasKey is a third key of a record's Secret, for what a run can find out again if it is lost. A release that
// doesn't know the key passes it over, and removes it when it writes the Secret. So the format's version stays the same.
const extrasKey = "extras"

// HeaderExtras is what the addon as a whole has under extrasKey.
type HeaderExtras struct {
	// RevisionDue is set while a run writes to an addon that has no history yet. After a kill, the next run
	// may find nothing left to change, and must still make the first revision.
	RevisionDue bool `json:"revisionDue,omitempty"`
	// Release is set before its first revision is written, and until its last is deleted.
	Release Release `json:"release,omitzero"`
}

// Release is the Helm release that an addon's chart is, or may be handed over to.
type Release struct {
	installer.Release
	// Stored says that a run may have written revisions of it.
	Stored bool `json:"stored,omitempty"`
}

// Extras is what an entry has under extrasKey.
type Extras struct {
	// Evidence is a hash of what showed, when the object was last found to match its manifest, that nobody has written to it since.
	Evidence string `json:"evidence,omitempty"`
	// Stored is a hash of the values that the server stores in another form than the manifest has them.
	Stored string `json:"stored,omitempty"`
	// Items is a hash of the set of list items that we held.
	Items string `json:"items,omitempty"`
	// Filled has the paths, with spaces between them, of the fields that the manifest left empty and the server filled in.
	Filled string `json:"filled,omitempty"`
	// Repaired says that the last write was a repair of drift.
	Repaired bool `json:"repaired,omitempty"`
	// Restart is set for a workload under `restart_on_change`.
	Restart Restart `json:"restart,omitzero"`
	Marks
}

// Restart is what `restart_on_change` knows of a workload's pods.
type Restart struct {
	// Key is random. It keys the hashes in Mark and Seen, and is written nowhere else.
	Key string `json:"key,omitempty"`
	// Mark is the annotation on the pod template. It is empty until the first rollout.
	Mark string `json:"mark,omitempty"`
	// Seen has, for each ConfigMap and Secret, a hash of the values that the pods were started with.
	Seen string `json:"seen,omitempty"`
}

// Marks are what a removal has to know of an object once no manifest tells it.
type Marks struct {
	// CreateOnly marks an object that `create_only` named, and Templated one that a chart's templates rendered.
	CreateOnly bool `json:"createOnly,omitempty"`
	Templated  bool `json:"templated,omitempty"`
	// Generated marks a Secret that has held random values. Repeatable marks one whose values are all in the config.
	// A Secret with neither, nor CreateOnly, was recorded by a release that kept no marks.
	Generated  bool `json:"generated,omitempty"`
	Repeatable bool `json:"repeatable,omitempty"`
	// Withheld marks a kept object that its chart renders only when it is first installed.
	Withheld bool `json:"withheld,omitempty"`
	// Displaced marks an object that left its addon together with all the others, so that its removal needs a yes.
	Displaced bool `json:"displaced,omitempty"`
}

// storedExtras is the JSON under extrasKey.
type storedExtras struct {
	// Checksum is that of the part that the extras go with. Objects is in the order of that part's objects.
	Checksum string   `json:"sha256"`
	Objects  []Extras `json:"objects"`
	HeaderExtras
}

// encodeExtras gives the extras of a part's entries, or nil if they have none.
func encodeExtras(part []byte, header HeaderExtras, entries []Entry) ([]byte, error) {
	stored, hasAny := storedExtras{Checksum: string(checksum(part)), HeaderExtras: header}, header != HeaderExtras{}
	for _, entry := range entries {
		stored.Objects, hasAny = append(stored.Objects, entry.Extras), hasAny || entry.Extras != Extras{}
	}
	if !hasAny {
		return nil, nil
	}
	return json.Marshal(stored)
}

// decodeExtras gives a part's entries their extras and returns the addon's, unless those are damaged or belong to another state of the part.
func decodeExtras(data map[string][]byte, entries []Entry) HeaderExtras {
	var stored storedExtras
	if json.Unmarshal(data[extrasKey], &stored) != nil || stored.Checksum != string(data[checksumKey]) || len(stored.Objects) != len(entries) {
		return HeaderExtras{}
	}
	for i := range entries {
		entries[i].Extras = stored.Objects[i]
	}
	return stored.HeaderExtras
}

// maxOutdatedEvidence is how many objects of a part a run would rather read whole each time than write the part for.
// Controllers write to some objects all the time, and an unchanged rerun should write nothing. So many are read at once.
const maxOutdatedEvidence = 32

// areAsGood reports whether the stored extras of a part differ from the current ones only by some evidence that is out of date.
func areAsGood(stored, current []byte) bool {
	if bytes.Equal(stored, current) {
		return true
	}
	var was, is storedExtras
	if json.Unmarshal(stored, &was) != nil || json.Unmarshal(current, &is) != nil || was.Checksum != is.Checksum || was.HeaderExtras != is.HeaderExtras || len(was.Objects) != len(is.Objects) {
		return false
	}
	outdated := 0
	for i, extras := range was.Objects {
		if extras.Evidence != "" && extras.Evidence != is.Objects[i].Evidence {
			extras.Evidence, outdated = is.Objects[i].Evidence, outdated+1
		}
		if extras != is.Objects[i] {
			return false
		}
	}
	return outdated <= maxOutdatedEvidence
}
