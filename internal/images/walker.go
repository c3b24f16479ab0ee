package images

import (
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"example.com/bootstrap/internal/manifest"
)

// walker calls visit on each image of an object, and replaces the image with the result. It writes only values
// that change, so a visit that returns its argument is safe on content that goroutines share.
type walker struct {
	declared []string
	visit    func(image string) string
}

var (
	// imageKey matches the names of fields, flags and environment variables that hold an image.
	imageKey = regexp.MustCompile(`(?i)image([-_]?(name|ref|reference))?$|^RELATED_IMAGE_`)
	// taintSuffix matches a taint such as example.com/gpu:NoSchedule, which is also a valid image reference.
	taintSuffix = regexp.MustCompile(`:(NoSchedule|PreferNoSchedule|NoExecute)$`)
	// imageLine matches an `image:` line in YAML or JSON text, and captures the line's start and the image.
	imageLine = regexp.MustCompile(`(?m)^([ \t-]*"?image"?: +["']?)([^\s"',]+)`)
)

// walkObject visits the images in a ConfigMap's data, a workload or a custom object. It skips status, and every
// other built-in kind.
func (w walker) walkObject(o *manifest.Object) {
	switch kind := o.GroupKind(); {
	case kind == manifest.ConfigMap:
		data := manifest.Map(o.Object, "data")
		for key := range data {
			rewriteString(data, key, func(text string) string { return w.visitImageLines(w.visitIfImage(key, text)) })
		}
	case manifest.MakesPods(kind) || !manifest.IsBuiltIn(kind):
		for key, value := range o.Object {
			if imageKey.MatchString(key) {
				rewriteString(o.Object, key, func(text string) string { return w.visitIfImage(key, text) })
			}
			if key != "status" {
				w.walk(key, value)
			}
		}
	}
}

// walk visits the images in a list or map, at any depth. key is the name of the field that holds value.
func (w walker) walk(key string, value any) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if _, isText := item.(string); !isText {
				w.walk(key, item)
			} else if changed := w.visitListItem(key, value, i); changed != item {
				value[i] = changed
			}
		}
	case map[string]any:
		if key == "metadata" {
			return // Labels and annotations may look like images, but nothing pulls them.
		}
		for field, inner := range value {
			switch name := manifest.Text(value, "name"); {
			// The image of a container or of an image volume is certain, even if it is a bare name.
			case field == "image" && strings.HasSuffix(strings.ToLower(key), "containers"), field == "reference" && key == "image":
				rewriteString(value, field, w.visit)
			// In a name and value pair, such as an environment variable, the name acts as the value's key.
			case field == "value" && name != "":
				rewriteString(value, field, func(text string) string { return w.visitIfImage(name, text) })
			default:
				rewriteString(value, field, func(text string) string { return w.visitIfImage(field, text) })
			}
			w.walk(field, inner)
		}
	}
}

// rewriteString replaces a non-empty string at mapping[key] with the result of change, and writes only if they
// differ.
func rewriteString(mapping map[string]any, key string, change func(string) string) {
	if text, _ := mapping[key].(string); text != "" {
		if changed := change(text); changed != text {
			mapping[key] = changed
		}
	}
}

// visitListItem visits the image, if any, in the string list[i], and returns the new string. In `--flag=IMAGE` and
// in `--flag IMAGE`, the flag acts as the value's key.
func (w walker) visitListItem(key string, list []any, i int) string {
	text, _ := list[i].(string)
	if flag, value, isPair := strings.Cut(text, "="); isPair {
		return flag + "=" + w.visitIfImage(flag, value)
	}
	if previous, _ := list[max(i-1, 0)].(string); i > 0 && strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") {
		key = previous
	}
	return w.visitIfImage(key, text)
}

// visitImageLines visits the images of a manifest that a ConfigMap holds as text, and returns the new text.
func (w walker) visitImageLines(text string) string {
	return imageLine.ReplaceAllStringFunc(text, func(line string) string {
		parts := imageLine.FindStringSubmatch(line)
		return parts[1] + w.visitIfImage("image", parts[2])
	})
}

// visitIfImage returns the result of visiting text if text appears to be an image, and otherwise text itself. It
// is an image if the addon declares it, if it is a valid reference under a key that imageKey matches, or if it has
// a registry host, a path and a tag or digest. A bare word under `image` does not count, because in a custom
// object it is as likely to name a virtual machine's image.
func (w walker) visitIfImage(key, text string) string {
	if slices.Contains(w.declared, text) {
		return w.visit(text)
	}
	if !strings.ContainsAny(text, "/:") || taintSuffix.MatchString(text) {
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
