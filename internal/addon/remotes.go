package addon

import (
	"context"

	"example.com/bootstrap/internal/chart"
	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/download"
)

// RemoteCharts lists the chart or the subcharts that an addon downloads. It downloads nothing itself.
func (l Loader) RemoteCharts(ctx context.Context, catalog *definition.Catalog, entry *config.Addon) ([]chart.Remote, error) {
	if entry.Err != nil {
		return nil, entry.Err
	}
	named := entry.Chart
	d, _, err := catalog.For(l.Config, entry)
	if err == nil && d != nil {
		named, err = overrideChart(d, entry.ChartOverride)
	}
	if err != nil || named == nil || !named.IsValid() {
		return nil, err
	}
	remotes, err := chart.Remotes(l.Files.Until(ctx), locationOf(named))
	return remotes, named.Place(err)
}

// locationOf says where a config's chart is.
func locationOf(c *config.Chart) chart.Location {
	location := chart.Location{Path: c.Path.Text, Repo: c.Repo, Name: c.Name, Version: c.Version, SHA256: c.SHA256, PlainHTTP: c.PlainHTTP}
	if location.Path != "" && !download.IsURL(location.Path) {
		location.Path = config.Path(c.Path)
	}
	return location
}
