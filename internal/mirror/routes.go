package mirror

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/bootstrap/internal/images"
	"example.com/bootstrap/internal/redact"
)

// route is the way of one image, from its registry to its name in an image_repository.
type route struct {
	source address
	target address // zero if the addon has no image_repository
	users  []user
	chosen bool
}

func (r route) hasTarget() bool { return r.target.host != "" }

// routes lists the images of the chosen addons that can be copied, in a fixed order, and warns of those that can't.
// It fails if two would land on one name.
func (o Options) routes(inventory *Inventory) ([]route, error) {
	uses := slices.SortedFunc(maps.Keys(inventory.users), func(a, b use) int {
		return cmp.Or(strings.Compare(a.image, b.image), strings.Compare(a.repository, b.repository))
	})
	var routes []route
	for _, u := range uses {
		r, moved := route{users: inventory.users[u], chosen: u.chosen}, images.In(u.repository, u.image)
		var err error
		if r.source, err = parseAddress(u.image, inventory.secret[u.image]); err == nil && moved != u.image {
			r.target, err = parseAddress(moved, r.source.secret || inventory.secret[moved])
		}
		problem := ""
		switch {
		case o.skips(u.image, r.source.String(), moved):
			continue
		case err != nil && inventory.secret[u.image]:
			problem = redact.Hidden + " is not copied, as it is not a valid name for an image"
		case err != nil:
			problem = fmt.Sprintf("%q is not copied, as it is not a valid name for an image", u.image)
		case u.repository != "" && moved == u.image:
			problem = fmt.Sprintf("%s is not copied, as its only name is in the image_repository; see to it that it is there", r.source)
		default:
			routes = append(routes, r)
		}
		if problem != "" && u.chosen {
			o.Emit.Warnf("", nil, "%s: %s", describe(r.users), problem)
		}
	}
	err := checkCollisions(routes)
	return slices.DeleteFunc(routes, func(r route) bool { return !r.chosen }), err
}

// skips reports whether a pattern of SkipImages matches one of an image's names.
func (o Options) skips(names ...string) bool {
	return slices.ContainsFunc(o.SkipImages, func(pattern string) bool {
		expression := "^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$"
		matcher, err := regexp.Compile(expression) // Only a pattern that is not UTF-8 fails, and no image has such a name.
		return err == nil && slices.ContainsFunc(names, matcher.MatchString)
	})
}

// checkCollisions fails for each name that several images would land on, if a chosen addon uses one of them.
// Images with one digest are the same wherever they come from, so only tags can collide.
func checkCollisions(routes []route) error {
	byTarget := map[string][]route{}
	for _, r := range routes {
		if r.hasTarget() && r.target.digest == "" {
			byTarget[r.target.key()] = append(byTarget[r.target.key()], r)
		}
	}
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(byTarget)) {
		rivals := merge(byTarget[key], func(r route) string { return r.source.key() })
		if len(rivals) < 2 || !slices.ContainsFunc(rivals, func(r route) bool { return r.chosen }) {
			continue
		}
		var sources []string
		target := rivals[0].target
		for _, r := range rivals {
			sources = append(sources, fmt.Sprintf("%s (%s)", r.source, describe(r.users)))
			target.secret = target.secret || r.target.secret
		}
		problems = append(problems, fmt.Errorf("%s would land on one name, %s; use one registry for them, or give an addon an image_repository of its own",
			strings.Join(sources, " and "), target))
	}
	return errors.Join(problems...)
}

// merge makes one route of those that have the same key, with the users of them all.
func merge(routes []route, key func(route) string) []route {
	var merged []route
	places := map[string]int{}
	for _, r := range routes {
		i, known := places[key(r)]
		if !known {
			places[key(r)], merged = len(merged), append(merged, r)
			continue
		}
		first := &merged[i]
		first.users, first.chosen = slices.Concat(first.users, r.users), first.chosen || r.chosen
		first.source.secret, first.target.secret = first.source.secret || r.source.secret, first.target.secret || r.target.secret
	}
	return merged
}

// describe words users as in "addon a, b of cluster x, y, z and 20 more".
func describe(users []user) string {
	var addons, clusters []string
	for _, u := range users {
		if addons = append(addons, u.addon); u.cluster != "" {
			clusters = append(clusters, u.cluster)
		}
	}
	slices.Sort(addons)
	slices.Sort(clusters)
	text := "addon " + strings.Join(slices.Compact(addons), ", ")
	const maxClusters = 3
	switch clusters = slices.Compact(clusters); {
	case len(clusters) > maxClusters:
		return fmt.Sprintf("%s of cluster %s and %d more", text, strings.Join(clusters[:maxClusters], ", "), len(clusters)-maxClusters)
	case len(clusters) > 0:
		return text + " of cluster " + strings.Join(clusters, ", ")
	}
	return text
}
