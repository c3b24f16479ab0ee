package kube

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"example.com/bootstrap/internal/manifest"
)

// IsNeverServed reports whether an error says that discovery doesn't list a kind, and that no CRD could supply it:
// it is a misspelt kind, or a removed or misspelt version, of one of Kubernetes' own groups. An APIService may claim
// any group, so the caller must rule out that its run brings one.
func IsNeverServed(err error) bool {
	notServed, is := errors.AsType[*NotServedError](err)
	return is && !notServed.byName && notServed.api.neverServes(notServed.kind)
}

// neverServes is for a kind that discovery doesn't list. An empty version means any.
func (a *API) neverServes(kind schema.GroupVersionKind) bool {
	switch {
	case isStable(kind), !a.isSettled(kind.Group):
		return false // The fault may be discovery's.
	case !strings.Contains(kind.Group, "."), scheme.Scheme.Recognizes(kind):
		return true // A CRD's group must have a dot.
	}
	// An approved CRD may add a kind to a group such as networking.k8s.io, but not in a version that the API server
	// serves itself, and not under the name of one of that group's own kinds.
	for served := range a.Kinds() {
		if served.Group == kind.Group && isNative(served) && (served.Version == kind.Version || strings.EqualFold(served.Kind, kind.Kind)) {
			return true
		}
	}
	return false
}

// isNative reports whether the kind is compiled into the API server.
func isNative(kind schema.GroupVersionKind) bool {
	return scheme.Scheme.Recognizes(kind) || (kind.Version == "v1" && (kind.GroupKind() == manifest.CRD || kind.GroupKind() == manifest.APIService))
}

// isStable reports whether Kubernetes has the kind in a version that is neither alpha nor beta. Those are never removed.
func isStable(kind schema.GroupVersionKind) bool {
	return slices.ContainsFunc([]string{"v1", "v2"}, func(version string) bool {
		return (kind.Version == "" || kind.Version == version) && isNative(kind.GroupKind().WithVersion(version))
	})
}

// isSettled reports whether discovery can be believed about a group. An API server that is starting lists
// only some of its groups, or a version without its resources.
func (a *API) isSettled(group string) bool {
	hasOwnGroups := false
	for _, listed := range a.groups {
		for _, version := range listed.Group.Versions {
			hasResources := len(listed.VersionedResources[version.Version]) > 0
			if listed.Group.Name == group && !hasResources {
				return false
			}
			hasOwnGroups = hasOwnGroups || (listed.Group.Name != "" && hasResources && scheme.Scheme.IsGroupRegistered(listed.Group.Name))
		}
	}
	return hasOwnGroups
}
