package source

import (
	"fmt"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"bootstrap/internal/manifest"
)

// Kustomize builds a folder as `kubectl kustomize` does.
func Kustomize(dir string) ([]*manifest.Object, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	resources, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, fmt.Errorf("kustomize %s: %w", dir, err)
	}
	built, err := resources.AsYaml()
	if err != nil {
		return nil, fmt.Errorf("kustomize %s: %w", dir, err)
	}
	// Lines count in the output of the build, as no single file holds a patched object.
	name := filepath.Clean(dir) + " (kustomize output)"
	objects, err := manifest.Parse(name, built)
	return nonEmpty(name, objects, err)
}
