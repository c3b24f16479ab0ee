// Package record is the inventory of what each addon has installed, and the format in which Secrets hold it.
// It does no I/O: package state reads and writes the Secrets.
package record

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/bootstrap/internal/manifest"
)

// Format is the version of what is stored. docs/record.md describes it.
const Format = 1

// partSize keeps a Secret under 1 MiB even with names of the greatest length.
const partSize = 500

const (
	dataKey     = "record"
	checksumKey = "sha256"
)

// Entry is one object of an addon.
type Entry struct {
	manifest.ID
	// UID is empty from the intent to write until the write is confirmed.
	UID types.UID `json:"uid,omitempty"`
	// Hash is the hash of the manifest. Fields is the hash of the set of fields that we owned after writing it.
	Hash   string `json:"hash,omitempty"`
	Fields string `json:"fields,omitempty"`
	// Completed is the hash of the whole addon when this Job was seen to complete.
	Completed string `json:"completed,omitempty"`
	// Bundles is the hash of the manifest's CA bundles.
	Bundles string `json:"bundles,omitempty"`
	CNI     bool   `json:"cni,omitempty"`
	// Shared marks an object that was there before us, and in which we only set fields.
	Shared bool `json:"shared,omitempty"`
	// Hook marks what a chart's hook may have left behind. It stays for as long as the chart does.
	Hook bool `json:"hook,omitempty"`
	// Kept marks an object that left its addon, but stays until a purge.
	Kept   bool `json:"kept,omitempty"`
	Extras `json:"-"`
}

// Header is what a record says of the addon as a whole.
type Header struct {
	Version   string   `json:"version,omitempty"`
	DependsOn []string `json:"after,omitempty"` // the addons that it waited for, which are removed after it
	Handover  bool     `json:"handover,omitempty"`
	Chart     Chart    `json:"chart,omitzero"`
}

// Chart is what a record says of the addon's chart.
type Chart struct {
	Installed bool `json:"installed,omitempty"`
	// Rounds counts the installs and upgrades that have succeeded and the removals begun.
	// Inputs is the hash of the chart and its values at the last success.
	Rounds int    `json:"rounds,omitempty"`
	Inputs string `json:"inputs,omitempty"`
	// DeleteHooks are the phases that a removal has yet to run.
	DeleteHooks []manifest.Phase `json:"deleteHooks,omitempty"`
}

// Record is what one addon has installed.
type Record struct {
	Namespace string // where it was read from
	Name      string // of the config
	Addon     string
	Header
	Entries map[manifest.ID]Entry
	// Journals are those of the objects that the addon has edited. Each is stored by itself.
	Journals map[manifest.ID]*Journal
	// History is stored by itself too. It is nil if the addon has none.
	History *History
	HeaderExtras

	// An entry stays in its part for life. Each part then stands alone, and a kill between two writes loses nothing.
	partOf map[manifest.ID]int
	stored map[int]secretData
}

// New makes an empty record.
func New(name, addon string) *Record {
	return &Record{
		Name: name, Addon: addon, Entries: map[manifest.ID]Entry{}, Journals: map[manifest.ID]*Journal{},
		partOf: map[manifest.ID]int{}, stored: map[int]secretData{},
	}
}

// Sorted lists the entries.
func (r *Record) Sorted() []Entry {
	return slices.SortedFunc(maps.Values(r.Entries), func(a, b Entry) int { return a.Compare(b.ID) })
}

// Installed reports whether the addon has more left than kept objects.
func (r *Record) Installed() bool {
	for _, entry := range r.Entries {
		if !entry.Kept {
			return true
		}
	}
	return len(r.Journals) > 0
}

// Set holds the records of one config, by addon.
type Set map[string]*Record

// Ensure gives an addon's record, and first adds an empty one if there is none.
func (s Set) Ensure(config, addon string) *Record {
	if s[addon] == nil {
		s[addon] = New(config, addon)
	}
	return s[addon]
}

// Sorted lists the records by addon.
func (s Set) Sorted() []*Record {
	return slices.SortedFunc(maps.Values(s), func(a, b *Record) int { return strings.Compare(a.Addon, b.Addon) })
}

// storedPart is the JSON in one Secret.
type storedPart struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	Addon  string `json:"addon"`
	Part   int    `json:"part"`
	Header
	Objects []Entry `json:"objects"`

	extras HeaderExtras
}

// secretData is the data of one Secret.
type secretData = map[string][]byte

// encode gives the data of each part that has entries. A new entry goes into the first part with room.
func (r *Record) encode() (map[int]secretData, error) {
	entries := r.Sorted()
	maps.DeleteFunc(r.partOf, func(id manifest.ID, _ int) bool { _, present := r.Entries[id]; return !present })
	sizes := map[int]int{}
	for _, number := range r.partOf {
		sizes[number]++
	}
	objects := map[int][]Entry{}
	free := 0
	for _, entry := range entries {
		if _, placed := r.partOf[entry.ID]; !placed {
			for sizes[free] >= partSize {
				free++
			}
			r.partOf[entry.ID] = free
			sizes[free]++
		}
		objects[r.partOf[entry.ID]] = append(objects[r.partOf[entry.ID]], entry)
	}
	parts := map[int]secretData{}
	for number, list := range objects {
		data, err := json.Marshal(storedPart{Format: Format, Name: r.Name, Addon: r.Addon, Part: number, Header: r.Header, Objects: list})
		if err != nil {
			return nil, err
		}
		extras, err := encodeExtras(data, r.HeaderExtras, list)
		if err != nil {
			return nil, err
		}
		if parts[number] = (secretData{dataKey: data, checksumKey: checksum(data)}); extras != nil {
			parts[number][extrasKey] = extras
		}
	}
	return parts, nil
}

func checksum(data []byte) []byte {
	sum := sha256.Sum256(data)
	return hex.AppendEncode(nil, sum[:])
}

// newerFormatError is a record that only a later release can read.
type newerFormatError int

func (e newerFormatError) Error() string {
	return fmt.Sprintf("has format %d, and this version of bootstrap reads up to format %d", int(e), Format)
}

// decodePart reads one Secret strictly. A newer format is told apart first, since its checksum and fields may differ.
func decodePart(secret *corev1.Secret) (*storedPart, error) {
	data := secret.Data[dataKey]
	var head struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(data, &head) == nil && head.Format > Format {
		return nil, newerFormatError(head.Format)
	}
	if !bytes.Equal(secret.Data[checksumKey], checksum(data)) {
		return nil, errors.New("its checksum does not match")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var p storedPart
	if err := decoder.Decode(&p); err != nil {
		return nil, err
	}
	switch {
	case p.Format < 1:
		return nil, errors.New("it has no format version")
	case secretName(p.Name, p.Addon, p.Part) != secret.Name:
		return nil, fmt.Errorf("its content belongs to %s", secretName(p.Name, p.Addon, p.Part))
	case slices.ContainsFunc(p.Objects, func(e Entry) bool { return e.Kind == "" || e.Name == "" }):
		return nil, errors.New("an entry has no kind or name")
	}
	p.extras = decodeExtras(secret.Data, p.Objects)
	return &p, nil
}

// add merges a part that was read, and remembers its bytes so that an unchanged part is not written again.
func (r *Record) add(p *storedPart, data secretData) {
	r.Header, r.HeaderExtras, r.stored[p.Part] = p.Header, p.extras, data
	for _, entry := range p.Objects {
		r.Entries[entry.ID], r.partOf[entry.ID] = entry, p.Part
	}
}
