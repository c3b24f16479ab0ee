package chart

import helmvalues "helm.sh/helm/v4/pkg/chart/common/util"

// Values returns a copy of the values that the chart's templates see: the given ones over the chart's defaults.
func (c *Configured) Values() (map[string]any, error) {
	return helmvalues.CoalesceValues(c.defaults, c.values)
}
