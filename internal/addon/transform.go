package addon

import (
	"errors"
	"slices"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/images"
	"example.com/bootstrap/internal/manifest"
)

// transform applies include, exclude, patches, tolerate_control_plane and image_repository to the stack's objects,
// whatever their source. It replaces objects with changed copies, because the originals are shared.
func (a *Addon) transform(stack *graph.Stack) error {
	objects, filterErr := a.filter(stack.Objects)
	objects, patchErr := a.patch(objects, a.patches)
	for i, o := range objects {
		if a.entry.TolerateControlPlane {
			o = o.TolerateControlPlane()
		}
		if a.imageRepository != "" {
			stack.OriginalImages = append(stack.OriginalImages, images.List(o, stack.Images)...)
			o = images.Move(o, a.imageRepository, stack.Images)
		}
		objects[i] = o
	}
	declared := stack.Images
	if stack.ImageRepository = a.imageRepository; a.imageRepository != "" {
		stack.OriginalImages = append(stack.OriginalImages, declared...)
		for _, edit := range stack.Edits {
			_, found := images.MoveInEdit(edit, "", declared)
			stack.OriginalImages = append(stack.OriginalImages, found...)
		}
	}
	stack.Objects, stack.Edits, stack.Images = objects, slices.Clone(stack.Edits), nil
	for _, image := range declared {
		stack.Images = append(stack.Images, images.In(a.imageRepository, image))
	}
	for i, edit := range stack.Edits {
		var found []string
		stack.Edits[i], found = images.MoveInEdit(edit, a.imageRepository, declared)
		stack.Images = append(stack.Images, found...)
	}
	hasObject := slices.ContainsFunc(objects, func(o *manifest.Object) bool { return !o.IsIdleHook() })
	if err := errors.Join(filterErr, patchErr, a.checkIgnore(objects)); err != nil || hasObject || len(stack.Edits) > 0 {
		return err
	}
	return a.entry.Position.Errorf("addon %q has no object; to remove it, set `enabled: false`", a.Name())
}

// checkIgnore reports each target of `ignore` that matches no object.
func (a *Addon) checkIgnore(objects []*manifest.Object) error {
	var problems []error
	for _, ignore := range a.unreserved.Ignore {
		if !slices.ContainsFunc(objects, func(o *manifest.Object) bool { return ignore.Target.Matches(o, a.namespace()) }) {
			problems = append(problems, ignore.Target.Unmatched("ignore", a.Name()))
		}
	}
	return errors.Join(problems...)
}

// filter applies include and exclude. Inline objects always stay, so that an inline object can replace an excluded
// one.
func (a *Addon) filter(objects []*manifest.Object) ([]*manifest.Object, error) {
	var problems []error
	matching := func(key string, targets []manifest.Target) map[*manifest.Object]bool {
		found := map[*manifest.Object]bool{}
		for _, target := range targets {
			matched := false
			for _, o := range objects {
				if o.Origin != manifest.Inline && target.Matches(o, a.namespace()) {
					matched, found[o] = true, true
				}
			}
			if !matched {
				problems = append(problems, target.Unmatched(key, a.Name()))
			}
		}
		return found
	}
	included, excluded := matching("include", a.entry.Include), matching("exclude", a.entry.Exclude)
	return slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool {
		return excluded[o] || (len(a.entry.Include) > 0 && !included[o] && o.Origin != manifest.Inline)
	}), errors.Join(problems...)
}
