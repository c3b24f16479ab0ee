// Package images finds the container images that objects name, and moves them to a mirror.
package images

import (
	"strings"

	"github.com/distribution/reference"

	"example.com/bootstrap/internal/manifest"
)

// List returns the images that an object names, in no fixed order and with repeats. declared holds strings that
// the addon's definition declares to be images, which count whatever their form or key.
func List(o *manifest.Object, declared []string) []string {
	var found []string
	walker{declared, func(image string) string {
		found = append(found, image)
		return image
	}}.walkObject(o)
	return found
}

// Move returns the object with every image that List finds moved to repository. It does not modify o.
func Move(o *manifest.Object, repository string, declared []string) *manifest.Object {
	if len(List(o, declared)) == 0 {
		return o
	}
	moved := o.Copy()
	walker{declared, func(image string) string { return In(repository, image) }}.walkObject(moved)
	return moved
}

// In returns image with its registry host replaced by repository, keeping its path, tag and digest. It returns
// image unchanged if repository is empty, or if image is already in repository or is not a valid reference.
func In(repository, image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil || repository == "" || strings.HasPrefix(image, repository+"/") {
		return image
	}
	return repository + strings.TrimPrefix(named.String(), reference.Domain(named))
}

// IsRepository reports whether text is a registry host, with or without a path.
func IsRepository(text string) bool {
	_, err := reference.ParseNamed(text + "/a/b")
	return err == nil
}
