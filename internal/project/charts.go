package project

import (
	"context"
	"errors"

	"example.com/bootstrap/internal/chart"
	"example.com/bootstrap/internal/definition"
)

// RemoteCharts lists the charts and subcharts that each chosen, enabled addon downloads, by the addon's name.
// It downloads nothing. Along with an error it gives those that could be found.
func (p *Project) RemoteCharts(ctx context.Context, choice Choice) (map[string][]chart.Remote, error) {
	catalog, err := definition.NewCatalog(p.files.Until(ctx), p.Config)
	found, problems := map[string][]chart.Remote{}, []error{err}
	for _, entry := range p.Config.Addons {
		if entry.Enabled && choice.Has(entry.Name) {
			found[entry.Name], err = p.loader(nil, nil).RemoteCharts(ctx, catalog, entry)
			problems = append(problems, err)
		}
	}
	return found, errors.Join(problems...)
}
