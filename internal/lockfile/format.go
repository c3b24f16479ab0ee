// Package lockfile reads, obeys and writes NAME.lock, which has the version and the sha256 of all that a config downloads.
package lockfile

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/yamltree"
)

const (
	// formatVersion changes only if an older program would misread the file.
	formatVersion = 1
	formatKey     = "bootstrap_lock"
	header        = "# Written by `bootstrap lock`. Commit this file, and change it with that command.\n"
)

// isOurs tells a lock file, even a damaged one, from another program's file of the same name, such as that of flock.
var isOurs = regexp.MustCompile(formatKey + `["']?\s*:|# Written by .bootstrap lock.`).Match

// Entry pins one source of one addon.
type Entry struct {
	Kind download.Kind
	// Address and Chart hold no credential: see Hide.
	Address, Chart string
	Range          string // "" if the config asks for exactly Version
	Version        string
	// Sums has several hashes only where addresses differ in nothing but what is left out of Address.
	Sums []string

	position manifest.Position
}

// compare orders entries by all but their hashes.
func compare(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Address, b.Address), cmp.Compare(a.Chart, b.Chart),
		cmp.Compare(a.Range, b.Range), cmp.Compare(a.Version, b.Version))
}

// Entries has the entries of each addon, by its name.
type Entries map[string][]Entry

// add puts an entry in its sorted place, or adds its hashes to the entry that is there.
func (e Entries) add(addon string, entry Entry) {
	i, found := slices.BinarySearchFunc(e[addon], entry, compare)
	if !found {
		e[addon] = slices.Insert(e[addon], i, entry)
		return
	}
	e[addon][i].Sums = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e[addon][i].Sums, entry.Sums))))
}

// storedEntry is an Entry as it is written. What an update changes comes last, on lines of its own.
type storedEntry struct {
	URL     string `yaml:"url,omitempty"`
	Git     string `yaml:"git,omitempty"`
	Repo    string `yaml:"repo,omitempty"`
	Chart   string `yaml:"chart,omitempty"`
	Range   string `yaml:"range,omitempty"`
	Version string `yaml:"version,omitempty"`
	SHA256  sums   `yaml:"sha256,omitempty"`
}

// sums is written as a list only if it has several.
type sums []string

func (s sums) MarshalYAML() (any, error) {
	if len(s) == 1 {
		return s[0], nil
	}
	return []string(s), nil
}

// Format gives the text of a lock file, which depends on nothing but the entries.
func (e Entries) Format() ([]byte, error) {
	addons := map[string][]storedEntry{}
	for addon, entries := range e {
		for _, entry := range entries {
			stored := storedEntry{Chart: entry.Chart, Range: entry.Range, Version: entry.Version, SHA256: entry.Sums}
			switch entry.Kind {
			case download.File:
				stored.URL = entry.Address
			case download.Chart:
				stored.Repo = entry.Address
			case download.Git:
				stored.Git = entry.Address
			}
			addons[addon] = append(addons[addon], stored)
		}
	}
	text := bytes.NewBufferString(header + formatKey + ": " + strconv.Itoa(formatVersion) + "\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(map[string]map[string][]storedEntry{"addons": addons}), encoder.Close())
	return text.Bytes(), err
}

// Parse reads the text of a lock file, and reports every problem with its line.
func Parse(file string, data []byte) (Entries, error) {
	r := &yamltree.Reader{File: file}
	root := r.Parse(data)
	if root == nil {
		return nil, r.Err()
	}
	// The version comes first, since a later format may have any keys.
	version := yamltree.ValueOf(root, formatKey)
	if version == nil {
		return nil, r.At(root).Errorf("the key %s, the version of the file's format, is missing", formatKey)
	}
	if number, err := strconv.Atoi(version.Value); err != nil || number < 1 {
		return nil, r.At(version).Errorf("%s must be %d", formatKey, formatVersion)
	} else if number > formatVersion {
		return nil, newerFormatError{r.At(version).Errorf("the file has format %d, and this program reads only format %d; upgrade bootstrap", number, formatVersion)}
	}
	entries := Entries{}
	r.Mapping("the lock file", root, yamltree.Fields{
		formatKey: func(string, *yaml.Node) {},
		"addons": func(key string, node *yaml.Node) {
			for name, list := range yamltree.Pairs(r.OpenMapping(key, node, nil)) {
				if list.Kind != yaml.SequenceNode {
					r.Errorf(list, "addon %q must have a list of entries", name.Value)
				}
				for _, item := range yamltree.Items(list) {
					entry, ok := readEntry(r, item)
					if i, twice := slices.BinarySearchFunc(entries[name.Value], entry, compare); ok && twice {
						r.Errorf(item, "this entry repeats that of line %d", entries[name.Value][i].position.Line)
					} else if ok {
						entries.add(name.Value, entry)
					}
				}
			}
		},
	})
	return entries, r.Err()
}

// newerFormatError is the problem of a file that is sound, and that only a later release can read.
type newerFormatError struct{ error }

func (e newerFormatError) Unwrap() error { return e.error }

func readEntry(parent *yamltree.Reader, node *yaml.Node) (_ Entry, ok bool) {
	r, e, addresses := parent.Fresh(), Entry{position: parent.At(node)}, 0
	address := func(kind download.Kind) func(string, *yaml.Node) {
		return func(key string, value *yaml.Node) {
			e.Kind, e.Address = kind, r.Word(key, value).Text
			addresses++
		}
	}
	r.Mapping("an entry", node, yamltree.Fields{
		"url": address(download.File), "repo": address(download.Chart), "git": address(download.Git),
		"chart": r.TextTo(&e.Chart), "range": r.TextTo(&e.Range), "version": r.TextTo(&e.Version),
		"sha256": yamltree.Each(func(_ string, item *yaml.Node) {
			if e.Sums = append(e.Sums, strings.ToLower(item.Value)); !download.IsSum(strings.ToLower(item.Value)) {
				r.Errorf(item, "sha256 must be 64 hexadecimal digits")
			}
		}),
	})
	switch {
	case r.Err() != nil:
	case addresses != 1:
		r.Errorf(node, "an entry needs exactly one of url, repo and git")
	case e.Kind != download.Chart && e.Chart+e.Range != "":
		r.Errorf(node, "only an entry with a repo takes a chart or a range")
	case e.Kind == download.Git && (e.Version != "" || len(e.Sums) > 0):
		r.Errorf(node, "a git repository takes no version or sha256")
	case e.Kind != download.Git && len(e.Sums) == 0:
		r.Errorf(node, "this entry lacks its sha256")
	case e.Kind == download.Chart && e.Version == "":
		r.Errorf(node, "this entry lacks its version")
	}
	parent.Add(r.Err())
	return e, r.Err() == nil
}
