package mirror

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// CommonPlatforms are offered by the shell's completion. Any other may be given too.
var CommonPlatforms = []string{"linux/amd64", "linux/arm64", "linux/arm/v7", "linux/ppc64le", "linux/riscv64", "linux/s390x", "windows/amd64"}

var platformSyntax = regexp.MustCompile(`^([a-z0-9]+)/([a-z0-9]+)(?:/([a-z0-9.]+))?$`)

// attestedDigest is the annotation by which BuildKit ties an attestation in an index to its image.
const attestedDigest = "vnd.docker.reference.digest"

func parsePlatforms(texts []string) ([]v1.Platform, error) {
	var platforms []v1.Platform
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		parts := platformSyntax.FindStringSubmatch(text)
		if parts == nil {
			return nil, fmt.Errorf("--platform takes OS/ARCH or OS/ARCH/VARIANT, such as linux/arm64, not %q", text)
		}
		platforms = append(platforms, v1.Platform{OS: parts[1], Architecture: parts[2], Variant: parts[3]})
	}
	return platforms, nil
}

// impliedVariants are what an image that names no variant is built for.
var impliedVariants = map[string]string{"amd64": "v1", "arm64": "v8", "arm": "v7"}

// fits reports whether an image's platform is the wanted one. If that names no variant, all variants are.
func fits(have, want v1.Platform) bool {
	have.Variant = cmp.Or(have.Variant, impliedVariants[have.Architecture])
	return have.Satisfies(want)
}

// platformsOf lists the platforms of the images in an index.
func platformsOf(index manifest) []string {
	var names []string
	for _, child := range index.children {
		if p := child.Platform; p != nil && child.Annotations[attestedDigest] == "" {
			names = append(names, v1.Platform{OS: p.OS, Architecture: p.Architecture, Variant: p.Variant}.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// lacking lists the wanted platforms that none of the images is for. An image that names no platform may be for any.
func lacking(images []v1.Descriptor, wanted []v1.Platform) []string {
	var names []string
	for _, want := range wanted {
		if !slices.ContainsFunc(images, func(d v1.Descriptor) bool { return d.Platform == nil || fits(*d.Platform, want) }) {
			names = append(names, want.String())
		}
	}
	return names
}

// narrow returns an index of the images for the wanted platforms and their attestations. That is index itself if
// nothing is left out, and otherwise a new one, whose digest depends only on index and on what is kept.
func narrow(index manifest, wanted []v1.Platform) (manifest, error) {
	kept := map[string]bool{}
	for _, child := range index.children {
		if child.Annotations[attestedDigest] == "" && len(lacking([]v1.Descriptor{child}, wanted)) < len(wanted) {
			kept[child.Digest.String()] = true
		}
	}
	children := slices.DeleteFunc(slices.Clone(index.children), func(child v1.Descriptor) bool {
		return !kept[child.Digest.String()] && !kept[child.Annotations[attestedDigest]]
	})
	if len(children) == len(index.children) {
		return index, nil
	}
	narrowed, err := v1.ParseIndexManifest(bytes.NewReader(index.raw))
	if err != nil {
		return manifest{}, err
	}
	narrowed.Manifests = children
	raw, err := json.Marshal(narrowed)
	if err != nil {
		return manifest{}, err
	}
	return parseManifest(raw, v1.Hash{})
}
