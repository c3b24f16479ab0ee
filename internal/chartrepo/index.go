package chartrepo

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/Masterminds/semver/v3"
	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/spelling"
)

// indexEntry is one version of a chart in a repository's index.yaml. Helm's own type is not used, because its
// package links OpenPGP, the plugin runtime and every getter.
type indexEntry struct {
	Version string   `json:"version" yaml:"version"`
	URLs    []string `json:"urls"    yaml:"urls"`
	Digest  string   `json:"digest"  yaml:"digest"`
}

// findEntry returns the entry of an index.yaml for the wanted version of a chart. The entry has at least one URL.
func findEntry(cache *download.Cache, data []byte, at Location) (indexEntry, error) {
	entries, err := entriesOf(data, at.Name)
	if err != nil {
		return indexEntry{}, err
	}
	versions := versionsOf(entries)
	version, err := resolveVersion(cache, at.Name, versions, at.Version)
	if err != nil {
		return indexEntry{}, fmt.Errorf("chart %s: %w", at.Name, err)
	}
	return entries[slices.Index(versions, version)], nil
}

// entriesOf returns those entries of a chart in an index.yaml that have a URL, the newest first.
func entriesOf(data []byte, name string) (entries []indexEntry, err error) {
	// Not all JSON is YAML: the parser refuses the surrogate pairs in which JSON may spell an emoji.
	if json.Valid(data) {
		entries, err = readEntries(data, name, json.Unmarshal, func(raw json.RawMessage, to any) error { return json.Unmarshal(raw, to) })
	} else {
		entries, err = readEntries(data, name, yaml.Unmarshal, func(node yaml.Node, to any) error { return node.Decode(to) })
	}
	entries = slices.DeleteFunc(entries, func(entry indexEntry) bool { return len(entry.URLs) == 0 })
	sort.Sort(sort.Reverse(byVersion(entries)))
	return entries, err
}

func versionsOf(entries []indexEntry) []string {
	var versions []string
	for _, entry := range entries {
		versions = append(versions, entry.Version)
	}
	return versions
}

// readEntries returns the entries of one chart. The other charts stay in their Raw form, so that a fault in one
// of them does no harm.
func readEntries[Raw any](data []byte, name string, unmarshal func([]byte, any) error, decode func(Raw, any) error) ([]indexEntry, error) {
	var index struct {
		Entries map[string]Raw `json:"entries" yaml:"entries"`
	}
	if unmarshal(data, &index) != nil || index.Entries == nil {
		return nil, errors.New("its index.yaml is not that of a chart repository")
	}
	var entries []indexEntry
	if raw, listed := index.Entries[name]; !listed || decode(raw, &entries) != nil {
		return nil, download.NotServed(fmt.Errorf("it has no chart %q%s", name, spelling.Hint(name, slices.Collect(maps.Keys(index.Entries)))))
	}
	return entries, nil
}

// byVersion orders entries with the comparison that Helm gives package sort. That sort is not stable, so only the
// same calls choose the same entry of a version that is listed twice.
type byVersion []indexEntry

func (e byVersion) Len() int      { return len(e) }
func (e byVersion) Swap(i, j int) { e[i], e[j] = e[j], e[i] }

func (e byVersion) Less(i, j int) bool {
	a, err := semver.NewVersion(e[i].Version)
	if err != nil {
		return true
	}
	b, err := semver.NewVersion(e[j].Version)
	return err == nil && a.LessThan(b)
}
