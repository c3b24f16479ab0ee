package chartrepo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"example.com/bootstrap/internal/download"
)

// IsExact reports whether version is one version, as opposed to a range.
func IsExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// matchVersion returns the newest of versions that fits wanted, as Helm does, or "" if none fits.
func matchVersion(versions []string, wanted string) string {
	if slices.Contains(versions, wanted) {
		return wanted
	}
	if constraint, err := semver.NewConstraint(cmp.Or(wanted, "*")); err == nil {
		for _, version := range newestFirst(versions) {
			if constraint.Check(version) {
				return version.Original()
			}
		}
	}
	return ""
}

// Fits reports whether a version is the wanted one, or in the wanted range.
func Fits(version, wanted string) bool { return matchVersion([]string{version}, wanted) != "" }

// newestFirst parses and sorts versions, and drops any that is not a semantic version.
func newestFirst(versions []string) []*semver.Version {
	var parsed []*semver.Version
	for _, text := range versions {
		if version, err := semver.NewVersion(text); err == nil {
			parsed = append(parsed, version)
		}
	}
	slices.SortStableFunc(parsed, func(a, b *semver.Version) int { return b.Compare(a) })
	return parsed
}

// resolveVersion is matchVersion for a chart that is being downloaded. It fails if no version fits, and warns if
// wanted is a range that no lock file settles.
func resolveVersion(cache *download.Cache, name string, versions []string, wanted string) (string, error) {
	version := matchVersion(versions, wanted)
	if version == "" {
		var newest []string
		for _, v := range newestFirst(versions) {
			newest = append(newest, v.Original())
		}
		return "", download.Permanent(download.NotServed(fmt.Errorf("no version fits %q; the newest are %s", wanted, strings.Join(newest[:min(3, len(newest))], ", "))))
	}
	if !IsExact(wanted) && cache.Pins == nil {
		cache.Warn(fmt.Sprintf("chart %s has no exact version, so it can change between runs; today it is %s", name, version))
	}
	return version, nil
}
