package addon

import (
	"errors"
	"regexp"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/sops"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/yamltree"
)

// resolvePatches parses the patches that are given as files or as text, and gives each patch a target.
func resolvePatches(files source.Files, entries []config.Patch) ([]manifest.Patch, error) {
	var patches []manifest.Patch
	var problems []error
	for _, entry := range entries {
		body, err := patchBody(files, entry)
		patch := manifest.Patch{Body: body}
		if err == nil && sops.IsStillEncrypted(body) {
			err = errors.New("this patch is still encrypted with sops; it can be decrypted only as a whole file, so name that with `path`")
		}
		if err == nil {
			patch.Target, err = patchTarget(entry, body)
		}
		patches, problems = append(patches, patch), append(problems, entry.Position.Place(err))
	}
	return patches, errors.Join(problems...)
}

// patchBody returns a patch's content, which may be in a file, in a string or written as YAML in place.
func patchBody(files source.Files, entry config.Patch) (any, error) {
	text, isText := entry.Body.(string)
	r := &yamltree.Reader{File: entry.Position.String() + " (patch)"}
	if entry.Path.Text != "" {
		r.File = entry.File(files)
		data, err := files.ReadFile(r.File)
		if err != nil {
			return nil, err
		}
		text = string(data)
	} else if !isText {
		return entry.Body, nil
	}
	var body any
	if root := r.Parse([]byte(text)); root != nil {
		body = r.Value(root)
	}
	return body, r.Err()
}

// patchTarget returns the patch's `target`, or else one that matches the kind, name and namespace in its body.
func patchTarget(entry config.Patch, body any) (manifest.Target, error) {
	merge, isMerge := body.(map[string]any)
	if _, isList := body.([]any); !isMerge && !isList {
		return manifest.Target{}, errors.New("a patch is a mapping to merge, or a list of JSON patch operations")
	}
	if entry.Target != nil {
		return *entry.Target, nil
	}
	exactly := func(path ...string) *regexp.Regexp {
		if text := manifest.Text(merge, path...); text != "" {
			return regexp.MustCompile("^" + regexp.QuoteMeta(text) + "$")
		}
		return nil
	}
	target := manifest.Target{Position: entry.Position, Kind: exactly("kind"), Name: exactly("metadata", "name"), Namespace: exactly("metadata", "namespace")}
	if target.Kind == nil || target.Name == nil {
		return target, errors.New("this patch needs a `target`, or a kind and metadata.name of its own")
	}
	return target, nil
}

// patch applies patches in order, and returns the objects that they leave. A patch that matches no object is an
// error.
func (a *Addon) patch(objects []*manifest.Object, patches []manifest.Patch) ([]*manifest.Object, error) {
	var problems []error
	for _, patch := range patches {
		var patched []*manifest.Object
		matched := false
		for _, o := range objects {
			if patch.Target.Matches(o, a.namespace()) {
				result, err := patch.Apply(o)
				if o.IsIdleHook() && (err != nil || (result != nil && !result.IsIdleHook())) {
					result, err = o, nil // A patch that is meant for other objects must neither fail on it nor make it run.
				}
				if matched, problems = true, append(problems, err); err == nil {
					o = result
				}
			}
			if o != nil {
				patched = append(patched, o)
			}
		}
		if objects = patched; !matched {
			problems = append(problems, patch.Target.Unmatched("patches", a.Name()))
		}
	}
	return objects, errors.Join(problems...)
}
