// Package chart loads Helm charts, and renders them with Helm's own engine.
package chart

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"example.com/bootstrap/internal/chartrepo"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/source"
)

// Location says where a chart is.
type Location = chartrepo.Location

// Chart is a loaded chart with its subcharts. It is safe for concurrent use.
type Chart struct {
	Version string
	Digest  string // the hash of all its files, and its subcharts' files

	loaded     *helm.Chart
	dir        string                        // replaces the chart's name at the start of a file's name in messages
	schemas    map[string]*jsonschema.Schema // by the text of values.schema.json
	encrypted  map[*common.File]encryptedFile
	crdParsers sync.Map // see crdsOf
}

// maxNesting is the limit on the depth of subcharts within subcharts.
const maxNesting = 20

// Load reads a chart, and downloads the subcharts and schemas that it refers to.
func Load(ctx context.Context, files source.Files, cache *download.Cache, at Location) (*Chart, error) {
	loaded, err := load(ctx, files.Until(ctx), cache, at, 0)
	if err != nil {
		return nil, err
	}
	if loaded.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which only other charts can use", loaded.Name())
	}
	c := &Chart{
		Version: loaded.Metadata.Version, loaded: loaded, dir: cmp.Or(at.Path, loaded.Name()),
		schemas: map[string]*jsonschema.Schema{}, encrypted: map[*common.File]encryptedFile{},
	}
	if err := c.decrypt(files.Until(ctx)); err != nil {
		return nil, err
	}
	var sums []string
	for _, part := range withSubcharts(loaded) {
		hash := sha256.New()
		for _, file := range slices.SortedFunc(slices.Values(part.Raw), func(a, b *common.File) int { return strings.Compare(a.Name, b.Name) }) {
			fmt.Fprintf(hash, "%s %d %s", file.Name, len(file.Data), file.Data)
		}
		sums = append(sums, hex.EncodeToString(hash.Sum(nil)))
		if err := c.compileSchema(ctx, cache, part); err != nil {
			return nil, err
		}
	}
	slices.Sort(sums) // Helm adds subcharts in no fixed order.
	c.Digest = download.Sum([]byte(strings.Join(sums, "")))
	return c, nil
}

// withSubcharts lists a chart and its subcharts at every depth.
func withSubcharts(c *helm.Chart) []*helm.Chart {
	all := []*helm.Chart{c}
	for _, sub := range c.Dependencies() {
		all = append(all, withSubcharts(sub)...)
	}
	return all
}

// load reads a chart from a folder or an archive. depth is 0 for the top chart, and one more for each level of
// subcharts.
func load(ctx context.Context, files source.Files, cache *download.Cache, at Location, depth int) (*helm.Chart, error) {
	if info, err := files.Stat(at.Path); at.Path != "" && err == nil && info.IsDir() {
		if at.SHA256 != "" {
			return nil, fmt.Errorf("%s is a folder, and only an archive has a sha256", at.Path)
		}
		loaded, err := loadFolder(files, at.Path)
		if err != nil {
			return nil, fmt.Errorf("chart %s: %w", at.Path, err)
		}
		return loaded, addMissingSubcharts(ctx, files, cache, loaded, at, depth)
	}
	data, err := readArchive(ctx, files, cache, at)
	if err != nil {
		return nil, err
	}
	shown := download.Redact(cmp.Or(at.Path, at.Name, at.Repo))
	budget := archive.MaxDecompressedChartSize
	unpacked, err := unpack(data, &budget, 0)
	if err != nil {
		return nil, fmt.Errorf("chart %s is not a sound archive: %w", shown, err)
	}
	loaded, err := loadFiles(unpacked)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", shown, err)
	}
	if missing := missingSubcharts(loaded); len(missing) > 0 {
		return nil, fmt.Errorf("chart %s lacks its subchart %s; package it again after `helm dependency build`", shown, missing[0].Name)
	}
	return loaded, nil
}

// readArchive returns the bytes of a packaged chart, from a registry, a repository, a URL or a file.
func readArchive(ctx context.Context, files source.Files, cache *download.Cache, at Location) ([]byte, error) {
	if at.IsRemote() {
		return chartrepo.Fetch(ctx, cache, at)
	}
	data, err := files.ReadStored(at.Path)
	if err == nil && at.SHA256 != "" && download.Sum(data) != at.SHA256 {
		return nil, fmt.Errorf("%s has sha256 %s, not %s", at.Path, download.Sum(data), at.SHA256)
	}
	return data, err
}

// unpack reads an archive into memory, and never to disk. Helm limits the size of each archive separately, so
// unpack also opens the archives of subcharts, and counts them all against one budget of bytes.
func unpack(data []byte, budget *int64, depth int) ([]*archive.BufferedFile, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("its subcharts nest deeper than the limit of %d", maxNesting)
	}
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if *budget -= int64(len(file.Data)); *budget < 0 {
			return nil, fmt.Errorf("it unpacks to more than the limit of %d MiB", archive.MaxDecompressedChartSize>>20)
		}
		if isPackagedSubchart(file.Name) {
			if _, err := unpack(file.Data, budget, depth+1); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func isPackagedSubchart(name string) bool {
	return path.Ext(name) == ".tgz" && path.Base(path.Dir(name)) == "charts"
}

// decodedByHelm lists the files of a chart that Helm's loader reads as YAML.
var decodedByHelm = []string{"Chart.yaml", "Chart.lock", "values.yaml", "requirements.yaml", "requirements.lock"}

// loadFiles makes a chart of its files, unless their aliases exceed the limit.
func loadFiles(files []*archive.BufferedFile) (*helm.Chart, error) {
	if err := checkAliases(new(manifest.AliasCounter), "", files, 0); err != nil {
		return nil, errors.New(err.Error()) // The position is within the chart, so the caller has to name that too.
	}
	return loader.LoadFiles(files)
}

// checkAliases counts the aliases in the files that Helm is about to decode, in packaged subcharts too. dir comes
// before their names in messages.
func checkAliases(counter *manifest.AliasCounter, dir string, files []*archive.BufferedFile, depth int) (err error) {
	for _, file := range files {
		switch name := path.Join(dir, file.Name); {
		case slices.Contains(decodedByHelm, path.Base(name)):
			err = counter.Add(manifest.Position{File: name, Line: 1}, file.Data)
		case isPackagedSubchart(name) && depth < maxNesting:
			inner, _ := archive.LoadArchiveFiles(bytes.NewReader(file.Data)) // Helm's loader reports a broken archive.
			err = checkAliases(counter, name, inner, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// missingSubcharts lists the dependencies in Chart.yaml that are not in charts/.
func missingSubcharts(c *helm.Chart) []*helm.Dependency {
	var missing []*helm.Dependency
	for _, wanted := range c.Metadata.Dependencies {
		present := slices.ContainsFunc(c.Dependencies(), func(sub *helm.Chart) bool { return sub.Name() == wanted.Name })
		// Aliases list one subchart several times.
		listed := slices.ContainsFunc(missing, func(d *helm.Dependency) bool { return d.Name == wanted.Name && d.Version == wanted.Version })
		if !present && !listed {
			missing = append(missing, wanted)
		}
	}
	return missing
}

// addMissingSubcharts does for a folder what `helm dependency build` would, but leaves the folder alone.
func addMissingSubcharts(ctx context.Context, files source.Files, cache *download.Cache, parent *helm.Chart, at Location, depth int) error {
	for _, wanted := range missingSubcharts(parent) {
		var loaded *helm.Chart
		var err error
		switch {
		case depth >= maxNesting:
			return fmt.Errorf("subcharts nest deeper than the limit of %d", maxNesting)
		case wanted.Repository == "":
			err = errors.New("it is not in charts/, and names no repository")
		default:
			loaded, err = load(ctx, files, cache, subchartLocation(parent, at, wanted), depth+1)
		}
		if err != nil && depth == 0 {
			return fmt.Errorf("subchart %s of %s: %w", wanted.Name, at.Path, err)
		} else if err != nil {
			return err
		}
		parent.AddDependency(loaded)
	}
	return nil
}

// subchartLocation says where to find a dependency of the chart in the folder at.
func subchartLocation(parent *helm.Chart, at Location, wanted *helm.Dependency) Location {
	if dir, isLocal := strings.CutPrefix(wanted.Repository, "file://"); isLocal {
		return Location{Path: source.Resolve(at.Path, dir), PlainHTTP: at.PlainHTTP}
	}
	return Location{Repo: wanted.Repository, Name: wanted.Name, Version: lockedVersion(parent, wanted), PlainHTTP: at.PlainHTTP}
}

// lockedVersion returns the version of a dependency in Chart.lock if that still fits Chart.yaml, or else the
// version in Chart.yaml.
func lockedVersion(parent *helm.Chart, wanted *helm.Dependency) string {
	if parent.Lock != nil {
		for _, locked := range parent.Lock.Dependencies {
			if locked.Name == wanted.Name && chartrepo.Fits(locked.Version, wanted.Version) {
				return locked.Version
			}
		}
	}
	return wanted.Version
}
