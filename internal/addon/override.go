package addon

import (
	"cmp"
	"path"
	"strings"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/definition"
)

// overrideChart returns the definition's chart with the version, sha256 and release that cluster.yml gives it.
func overrideChart(d *definition.Definition, override *config.Chart) (*config.Chart, error) {
	switch {
	case override == nil:
		return d.Sources.Chart, nil
	case d.Sources.Chart == nil:
		return nil, override.Position.Errorf("the definition %s has no chart to give a version, sha256 or release", d.Dir)
	case override.Version != "" && d.Sources.Chart.Repo == "":
		return nil, override.Position.Errorf("the definition %s names its chart by a path, which has only one version; "+
			"only a chart from a repository can be given another", d.Dir)
	}
	c := *d.Sources.Chart
	if changesVersion(d, override) {
		// The definition's checksum, and a tag or digest in its address, belong to its own version.
		c.Version, c.SHA256 = override.Version, ""
		if isOCI := strings.HasPrefix(c.Repo, "oci://"); isOCI && c.Name != "" {
			c.Name = withoutReference(c.Name)
		} else if isOCI {
			c.Repo = withoutReference(c.Repo)
		}
	}
	c.SHA256, c.Release = cmp.Or(override.SHA256, c.SHA256), cmp.Or(override.Release, c.Release)
	if override.Version+override.SHA256 != "" { // A version that doesn't exist, or a wrong checksum, is mended in cluster.yml.
		c.Position, c.Note = override.Position, override.Note
	}
	return &c, nil
}

// changesVersion reports whether an override asks for another version than the definition's chart has.
func changesVersion(d *definition.Definition, override *config.Chart) bool {
	return override != nil && override.Version != "" && strings.TrimPrefix(override.Version, "v") != strings.TrimPrefix(d.Sources.Chart.Version, "v")
}

// withoutReference cuts the tag and digest from the address of a chart in an OCI registry.
func withoutReference(address string) string {
	dir, name := path.Split(address)
	if i := strings.IndexAny(name, ":@"); i >= 0 {
		name = name[:i]
	}
	return dir + name
}

// versionWithChart gives the version that is shown and recorded for an addon with a chart.
func (a *Addon) versionWithChart() string {
	if changesVersion(a.definition, a.entry.ChartOverride) {
		return a.chart.Version
	}
	return cmp.Or(a.definition.Version, a.chart.Version)
}
