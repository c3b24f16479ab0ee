package chartrepo

import (
	"bytes"
	"fmt"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/download"
)

// metadata is the part of Chart.yaml that identifies a chart.
type metadata struct{ Name, Version string }

func readMetadata(data []byte) (found metadata, _ error) {
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	for _, file := range files {
		if file.Name == "Chart.yaml" {
			_ = yaml.Unmarshal(file.Data, &found) // A broken file matches no name.
		}
	}
	return found, err
}

// matchArchive returns a function for download.Item.Match that compares an archive's Chart.yaml with the wanted
// name and version. The version may also be a range, or an OCI tag or digest, about which Chart.yaml says nothing.
func matchArchive(name, version string, pin download.Pin) func([]byte) (bool, error) {
	return func(data []byte) (conclusive bool, _ error) {
		found, err := readMetadata(data)
		if err != nil {
			return false, fmt.Errorf("its sha256 is not that of a chart: %w", err)
		}
		_, err = semver.NewConstraint(version)
		isComparable := err == nil
		if found.Name != name || (isComparable && matchVersion([]string{found.Version}, version) == "") {
			return false, fmt.Errorf("its sha256 is that of %s %s", found.Name, found.Version)
		}
		if pin.Version != "" {
			return !pin.Uncertain, nil // The lock file vouches for where the archive came from.
		}
		// A pin chooses among the versions in a range, so the repository's newest version is beside the point.
		return version == "" || (isComparable && !IsExact(version)), nil
	}
}
