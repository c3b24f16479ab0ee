package chart

import (
	"context"
	"encoding/base64"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/manifest"
)

// missedOwnSecret reports whether one of the lookups asked in vain for a Secret that the chart renders.
func (r *Rendering) missedOwnSecret(found map[lookupCall]bool) bool {
	for call, isFound := range found {
		if !isFound && call.kind == manifest.Secret.Kind && r.find("v1", call.kind, call.name) != nil {
			return true
		}
	}
	return false
}

// renderWithOwnSecrets renders again as if the Secrets of this rendering were already in the cluster. Until its
// Secret exists, a chart that looks the Secret up draws a new password at each use. A checksum of the password
// would then be wrong, and restart the pods on the next run.
func (r *Rendering) renderWithOwnSecrets(ctx context.Context) *Rendering {
	release := r.release
	release.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		live, err := r.release.Lookup(apiVersion, kind, namespace, name)
		if own := r.find(apiVersion, kind, name); err == nil && len(live) == 0 && own != nil && own.GroupKind() == manifest.Secret {
			return asStored(own), nil
		}
		return live, err
	}
	second, err := r.chart.renderOnce(ctx, release)
	if err != nil {
		return r
	}
	// The first rendering says which objects there are: a chart may leave out a Secret that it finds.
	objects := slices.Clone(r.Objects)
	for i, o := range objects {
		if j := slices.IndexFunc(second.Objects, func(other *manifest.Object) bool {
			return other.ID() == o.ID() && reflect.DeepEqual(other.Hook(), o.Hook())
		}); j >= 0 {
			objects[i] = second.Objects[j]
		}
	}
	second.Objects, second.release, second.drewRandom = objects, r.release, r.drewRandom
	return second
}

// find returns the rendered object with that API version, kind and name, or nil.
func (r *Rendering) find(apiVersion, kind, name string) *manifest.Object {
	for _, o := range r.Objects {
		if o.GetAPIVersion() == apiVersion && o.GetKind() == kind && o.GetName() == name {
			return o
		}
	}
	return nil
}

// NondeterministicObjects lists the objects that come out differently on every rendering, even once the chart is
// installed.
func (r *Rendering) NondeterministicObjects(ctx context.Context) []*manifest.Object {
	if !r.drewRandom {
		return nil
	}
	// Many charts look their own Secret up, to keep its password. So `lookup` must find the objects of this rendering.
	release, foundOwn := r.release, false
	release.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		if o := r.find(apiVersion, kind, name); o != nil {
			foundOwn = true
			return asStored(o), nil
		}
		if r.release.Lookup == nil {
			return map[string]any{}, nil
		}
		return r.release.Lookup(apiVersion, kind, namespace, name)
	}
	before := r.files
	again, err := r.chart.execute(ctx, release)
	if err == nil && foundOwn && !maps.Equal(before, again.files) {
		before = again.files
		again, err = r.chart.execute(ctx, release)
	}
	if err != nil {
		return nil // The result only feeds a warning, so this is no reason to fail.
	}
	after := again.files
	maps.DeleteFunc(after, func(name, text string) bool { return before[name] == text })
	before = maps.Clone(before)
	maps.DeleteFunc(before, func(name, _ string) bool { return after[name] == "" })
	first, _ := r.chart.parse(before)
	second, _ := r.chart.parse(after)
	return slices.DeleteFunc(first, func(o *manifest.Object) bool {
		return o.Hook() != nil || slices.ContainsFunc(second, func(other *manifest.Object) bool { return reflect.DeepEqual(o.Object, other.Object) })
	})
}

// UsesAPIVersions reports whether any template can depend on .Capabilities.APIVersions.
func (c *Configured) UsesAPIVersions() bool { return c.templatesMatch(apiVersionsUse) }

var apiVersionsUse = regexp.MustCompile(`APIVersions`)

// templatesMatch reports whether pattern occurs in a template of the chart or of an enabled subchart.
func (c *Configured) templatesMatch(pattern *regexp.Regexp) bool {
	for _, part := range withSubcharts(c.enabled) {
		for _, file := range part.Templates {
			if pattern.Match(file.Data) {
				return true
			}
		}
	}
	return false
}

// asStored returns an object as `lookup` would find it: with a Secret's stringData encoded into data.
func asStored(o *manifest.Object) map[string]any {
	content := o.Copy().Object
	for key := range manifest.Map(content, "stringData") {
		encoded := base64.StdEncoding.EncodeToString([]byte(manifest.Text(content, "stringData", key)))
		_ = unstructured.SetNestedField(content, encoded, "data", key) // A malformed Secret is the server's to reject.
	}
	return content
}
