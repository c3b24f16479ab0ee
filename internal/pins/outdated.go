package pins

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"example.com/bootstrap/internal/chart"
	"example.com/bootstrap/internal/chartrepo"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/lockfile"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/project"
)

// usedChart is a chart that an addon downloads, in one or more clusters.
type usedChart struct {
	addon    string
	remote   chart.Remote
	lock     *lockfile.Lock
	clusters []string
	row      event.ChartVersions
}

// Outdated compares the version of each chart that the chosen addons download with those that its server has. A chart
// or an addon with a problem doesn't keep the others from being reported. It fails only if there is nothing to report.
func Outdated(ctx context.Context, in Input, choice project.Choice) (*event.Outdated, error) {
	if in.Cache.Offline {
		return nil, errors.New("outdated asks the servers for their versions, so it can't go with --offline")
	}
	var charts []*usedChart
	var warnOnce sync.Once
	err := in.Each(func(p *project.Project, configErr error) error {
		if err := errors.Join(configErr, choice.Check(p.Config), p.Lock.Err()); err != nil {
			return err
		}
		if warning := p.Lock.Warning(); warning != "" {
			warnOnce.Do(func() { in.Cache.Warn(warning) })
		}
		remotes, err := p.RemoteCharts(ctx, choice)
		for addon, own := range remotes {
			for _, remote := range own {
				i := slices.IndexFunc(charts, func(c *usedChart) bool { return c.addon == addon && c.remote == remote })
				if i < 0 {
					i, charts = len(charts), append(charts, &usedChart{addon: addon, remote: remote, lock: p.Lock})
				}
				if p.Config.Cluster != "" {
					charts[i].clusters = append(charts[i].clusters, p.Config.Cluster)
				}
			}
		}
		return err
	})
	if err != nil && len(charts) == 0 {
		return nil, err
	}
	lister := &chartrepo.Lister{Cache: in.Cache}
	_ = parallel.Each(charts, func(c *usedChart) error { // Each row has its own problem.
		c.row = c.compare(ctx, in, lister)
		return nil
	})
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	result := &event.Outdated{Charts: mergeRows(charts)}
	if err != nil {
		for _, f := range failure.List(err) {
			result.Errors = append(result.Errors, in.Secrets.Failure(f))
		}
	}
	result.OK = err == nil && !slices.ContainsFunc(result.Charts, func(row event.ChartVersions) bool { return row.Problem != "" })
	return result, nil
}

// compare finds out all that it can of the chart's three versions.
func (c *usedChart) compare(ctx context.Context, in Input, lister *chartrepo.Lister) event.ChartVersions {
	source := chartrepo.Source(in.Cache, c.remote.Location)
	row := event.ChartVersions{Addon: c.addon, Chart: in.Secrets.Text(source.Chart), Repo: lockfile.Hide(source.Kind, source.Address, in.Secrets.Text)}
	if row.Chart == "" { // The name ends the address.
		row.Repo, row.Chart = path.Split(row.Repo)
		row.Repo = strings.TrimSuffix(row.Repo, "/")
	}
	var listErr, inUseErr error
	if source.Kind == download.Chart {
		asked := c.remote.Location
		if asked.Version = c.remote.Range; source.Range != "" {
			row.Range = cmp.Or(c.remote.Range, "*")
		}
		var newest chartrepo.Newest
		newest, listErr = lister.Newest(ctx, asked)
		row.NewestInRange, row.Newest = newest.InRange, newest.Overall
	}
	if listErr == nil || c.lock.Exists() || chartrepo.IsExact(c.remote.Version) {
		row.InUse, inUseErr = c.versionInUse(ctx, source, lister)
	}
	if err := cmp.Or(listErr, inUseErr); err != nil {
		row.Problem = in.Secrets.Text(err.Error())
	}
	return row
}

// versionInUse gives the version that a run would take now.
func (c *usedChart) versionInUse(ctx context.Context, source download.Source, lister *chartrepo.Lister) (string, error) {
	switch {
	case c.lock.Exists():
		return c.lock.Version(ctx, c.addon, source)
	case source.Range != "" && chartrepo.IsExact(source.Range):
		return source.Range, nil
	case source.Range != "" && source.SHA256 == "":
		if newest, err := lister.Newest(ctx, c.remote.Location); newest.InRange != "" || err != nil {
			return newest.InRange, err
		}
	}
	// Only the archive itself can tell. For a range that nothing fits, this gives the error that a run would.
	content, err := source.Get(ctx, download.Pin{})
	if err != nil {
		return "", err
	}
	return content.Version(), nil
}

// mergeRows sorts the rows, and gives equal ones once, with all their clusters.
func mergeRows(charts []*usedChart) []event.ChartVersions {
	key := func(row event.ChartVersions) []string {
		return []string{row.Addon, row.Chart, row.Repo, row.Range, row.InUse, row.NewestInRange, row.Newest, row.Problem}
	}
	slices.SortFunc(charts, func(a, b *usedChart) int { return slices.Compare(key(a.row), key(b.row)) })
	rows := []event.ChartVersions{}
	for _, c := range charts {
		if len(rows) == 0 || !slices.Equal(key(rows[len(rows)-1]), key(c.row)) {
			rows = append(rows, c.row)
		}
		last := &rows[len(rows)-1]
		last.Clusters = slices.Compact(slices.Sorted(slices.Values(append(last.Clusters, c.clusters...))))
	}
	return rows
}
