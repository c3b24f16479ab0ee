package mirror

import (
	"fmt"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/redact"
)

// Options are the settings of Fetch and Push.
type Options struct {
	CacheDir string
	// Offline makes Fetch only check that the cache has the images.
	Offline bool
	// Platforms narrows what Fetch takes of an image that is given by tag. Each is OS/ARCH or OS/ARCH/VARIANT.
	// None means all.
	Platforms []string
	// SkipImages are names of images to leave out, in which * stands for any text.
	SkipImages []string
	// PlainHTTP lists the hosts, each with its port if it has one, that may be reached without TLS. Loopback always may.
	PlainHTTP []string
	// CAFiles hold certificates that are trusted along with the system's.
	CAFiles []string

	Emit    event.Sink
	Secrets *redact.Redactor // learns the credentials that are used
}

// Image is what became of one image. It is part of the JSON output.
type Image struct {
	Image  string `json:"image"`
	Target string `json:"target,omitempty"`
	Digest string `json:"digest"`
	// Platforms is empty unless the image has an index.
	Platforms []string `json:"platforms,omitempty"`
	Bytes     int64    `json:"bytes"`
	// Copied is false if the cache, or the target, had the image already.
	Copied bool `json:"copied"`
}

// Images is the result of Fetch or Push.
type Images []Image

// String counts the images.
func (list Images) String() string {
	copied := 0
	for _, image := range list {
		if image.Copied {
			copied++
		}
	}
	return fmt.Sprintf("images: %d, of which %d copied now", len(list), copied)
}

// resultOf describes a route's image.
func resultOf(r route, c contents, copied bool) Image {
	image := Image{Image: r.source.String(), Digest: c.root().Digest.String(), Platforms: platformsOf(c.root()), Bytes: c.size(), Copied: copied}
	if r.source.secret {
		image.Digest = redact.Hidden // It may be part of the name.
	}
	return image
}
