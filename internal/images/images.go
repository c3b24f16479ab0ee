// Package images finds the container images that objects name, and moves them to a mirror.
package images

import (
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"example.com/bootstrap/internal/manifest"
)

// List gives the images that an object names. declared are an addon's own word for what is an image.
func List(o *manifest.Object, declared []string) []string {
	var found []string
	walker{declared, func(image string) string {
		found = append(found, image)
		return image
	}}.object(o)
	return found
}

// Move returns the object with its images in repository.
func Move(o *manifest.Object, repository string, declared []string) *manifest.Object {
	if len(List(o, declared)) == 0 {
		return o
	}
	moved := o.Copy()
	walker{declared, func(image string) string { return In(repository, image) }}.object(moved)
	return moved
}

// In replaces an image's registry host with repository. Its path, tag and digest stay.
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

// walker replaces each image by what visit gives. It writes only what differs, so it can read shared content.
type walker struct {
	declared []string
	visit    func(image string) string
}

var (
	// imageKey matches the fields, flags and variables that say they hold an image.
	imageKey = regexp.MustCompile(`(?i)image([-_]?(name|ref|reference))?$|^RELATED_IMAGE_`)
	taint    = regexp.MustCompile(`:(NoSchedule|PreferNoSchedule|NoExecute)$`)
	// imageLine finds the images of a manifest that a ConfigMap holds as text.
	imageLine = regexp.MustCompile(`(?m)^([ \t-]*"?image"?: +["']?)([^\s"',]+)`)
)

func (w walker) object(o *manifest.Object) {
	switch kind := o.GroupKind(); {
	case kind == manifest.ConfigMap:
		data := manifest.Map(o.Object, "data")
		for key := range data {
			w.text(data, key, func(text string) string { return w.embedded(w.guess(key, text)) })
		}
	case manifest.MakesPods(kind) || !manifest.IsBuiltIn(kind):
		for key, value := range o.Object {
			if key != "status" {
				w.walk(key, value)
			}
		}
	}
}

func (w walker) walk(key string, value any) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if _, isText := item.(string); !isText {
				w.walk(key, item)
			} else if changed := w.listed(key, value, i); changed != item {
				value[i] = changed
			}
		}
	case map[string]any:
		if key == "metadata" {
			return // A label can't be pulled.
		}
		for field, inner := range value {
			switch name := manifest.Text(value, "name"); {
			case field == "image" && strings.HasSuffix(strings.ToLower(key), "containers"), field == "reference" && key == "image":
				w.text(value, field, w.visit)
			case field == "value" && name != "":
				w.text(value, field, func(text string) string { return w.guess(name, text) })
			default:
				w.text(value, field, func(text string) string { return w.guess(field, text) })
			}
			w.walk(field, inner)
		}
	}
}

func (w walker) text(mapping map[string]any, key string, change func(string) string) {
	if text, _ := mapping[key].(string); text != "" {
		if changed := change(text); changed != text {
			mapping[key] = changed
		}
	}
}

// listed looks at one text of a list, which may be --flag=IMAGE, or the word after --flag.
func (w walker) listed(key string, list []any, i int) string {
	text, _ := list[i].(string)
	if flag, value, isPair := strings.Cut(text, "="); isPair {
		return flag + "=" + w.guess(flag, value)
	}
	if previous, _ := list[max(i-1, 0)].(string); i > 0 && strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") {
		key = previous
	}
	return w.guess(key, text)
}

func (w walker) embedded(text string) string {
	return imageLine.ReplaceAllStringFunc(text, func(line string) string {
		parts := imageLine.FindStringSubmatch(line)
		return parts[1] + w.guess("image", parts[2])
	})
}

// guess takes text for an image if its key says so and it could be one, or if it has a registry, a path and a tag.
// A bare word under `image` is left alone: in a custom object it is as often a machine's image.
func (w walker) guess(key, text string) string {
	if slices.Contains(w.declared, text) {
		return w.visit(text)
	}
	if !strings.ContainsAny(text, "/:") || taint.MatchString(text) {
		return text
	}
	named, err := reference.ParseNormalizedNamed(text)
	if err != nil {
		return text
	}
	host, _, hasPath := strings.Cut(text, "/")
	if imageKey.MatchString(key) || (hasPath && strings.Contains(host, ".") && !reference.IsNameOnly(named)) {
		return w.visit(text)
	}
	return text
}
