// Package mirror carries container images over an air gap: from their registries into the cache, and from there to
// the image_repository. Only the command line imports it, so a user's Go program doesn't link its registry client.
package mirror

import (
	"maps"
	"slices"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/images"
	"example.com/bootstrap/internal/redact"
)

// Inventory collects the images of any number of clusters, and keeps nothing else of their graphs.
// Its zero value is empty.
type Inventory struct {
	users map[use][]user
	// secret has the names, original or moved, that hold a secret value of any cluster.
	secret map[string]bool
}

// use is an image as a manifest names it, with the image_repository that applies to it, or "".
type use struct {
	image, repository string
	// chosen is false for an addon that --only or --skip leaves out. Its images are not copied, but others must not
	// take their names.
	chosen bool
}

// user is an addon of a cluster. The cluster is "" if the config has no `clusters`.
type user struct{ addon, cluster string }

// Add takes in the images of one cluster. secrets need only know that cluster's, and only during the call.
func (v *Inventory) Add(cluster string, g *graph.Graph, secrets *redact.Redactor) {
	if v.users == nil {
		v.users, v.secret = map[use][]user{}, map[string]bool{}
	}
	for i, addon := range slices.Concat(g.Addons, g.Others) {
		for _, image := range originalImages(addon.Stack) {
			u := use{image, addon.ImageRepository, i < len(g.Addons)}
			v.users[u] = append(v.users[u], user{addon.Name, cluster})
			for _, name := range []string{image, images.In(u.repository, image)} {
				v.secret[name] = v.secret[name] || secrets.Text(name) != name
			}
		}
	}
}

// originalImages lists each image of a stack once, under the name that it had before image_repository applied.
func originalImages(stack *graph.Stack) []string {
	found := slices.Clone(stack.OriginalImages)
	if stack.ImageRepository == "" {
		found = slices.Clone(stack.Images)
		for _, o := range stack.Objects {
			found = append(found, images.List(o, stack.Images)...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Pulled lists the images of the chosen addons under the names that the nodes pull. The list is sorted, and never nil.
func (v *Inventory) Pulled() []string {
	pulled := map[string]bool{}
	for u := range v.users {
		if u.chosen {
			pulled[images.In(u.repository, u.image)] = true
		}
	}
	return append([]string{}, slices.Sorted(maps.Keys(pulled))...)
}
