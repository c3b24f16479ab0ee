package chart

import (
	"fmt"
	"slices"

	"example.com/bootstrap/internal/source"
)

// Remote is a chart or a subchart that has to be downloaded.
type Remote struct {
	Location
	// Range is the version or range that was asked for. Where a Chart.lock has settled it, Location has the outcome.
	Range string
}

// Remotes lists what Load would download for a chart, and downloads nothing: the chart itself, or the subcharts that its
// folder lacks.
func Remotes(files source.Files, at Location) ([]Remote, error) {
	return remotes(files, Remote{Location: at, Range: at.Version}, 0)
}

func remotes(files source.Files, at Remote, depth int) ([]Remote, error) {
	if at.IsRemote() {
		return []Remote{at}, nil
	}
	if info, err := files.Stat(at.Path); err != nil {
		return nil, source.CannotRead(at.Path, err)
	} else if !info.IsDir() {
		return nil, nil // An archive must hold its subcharts.
	}
	if depth > maxNesting {
		return nil, fmt.Errorf("subcharts nest deeper than the limit of %d", maxNesting)
	}
	parent, err := loadFolder(files, at.Path)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", at.Path, err)
	}
	var found []Remote
	for _, wanted := range missingSubcharts(parent) {
		if wanted.Repository == "" {
			continue
		}
		more, err := remotes(files, Remote{Location: subchartLocation(parent, at.Location, wanted), Range: wanted.Version}, depth+1)
		if found = slices.Concat(found, more); err != nil {
			return found, err
		}
	}
	return found, nil
}
