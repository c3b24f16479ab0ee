package chart

import (
	"maps"
	"slices"
	"sort"
	"strings"

	helmrelease "helm.sh/helm/v4/pkg/release/v1/util"

	"example.com/bootstrap/internal/manifest"
)

// document is one YAML document of a file.
type document struct {
	text  []byte
	start manifest.Position
}

// documents splits a file into YAML documents where Helm does, which is laxer than kubectl. The limit on aliases
// holds for all of them together.
func documents(file, text string) ([]document, error) {
	split := helmrelease.SplitManifests(text)
	keys := slices.Collect(maps.Keys(split))
	sort.Sort(helmrelease.BySplitManifestsOrder(keys))
	var found []document
	var aliases manifest.AliasCounter
	at := manifest.Position{File: file, Line: 1}
	for _, key := range keys {
		before, after, _ := strings.Cut(text, split[key])
		at.Line += strings.Count(before, "\n")
		d := document{[]byte(split[key]), at}
		if err := aliases.Add(d.start, d.text); err != nil {
			return nil, err
		}
		found = append(found, d)
		at.Line, text = at.Line+strings.Count(split[key], "\n"), after
	}
	return found, nil
}

// parseAll parses the documents of one file, and marks their objects with origin.
func parseAll(documents []document, origin manifest.Origin) ([]*manifest.Object, error) {
	return manifest.ParseEach(documents, func(d document) ([]*manifest.Object, error) {
		objects, err := manifest.ParseFrom(d.start, d.text)
		for _, o := range objects {
			o.Origin = origin
		}
		return objects, err
	})
}
