package kube

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/restmapper"

	"example.com/bootstrap/internal/spelling"
)

// API is one result of discovery, with the REST mapper and per-resource clients made from it.
// An API never changes, so that Reset can't disturb a request that still uses one.
type API struct {
	client      *Client
	requestedAt time.Time // when the discovery request began
	groups      []*restmapper.APIGroupResources
	mapper      meta.RESTMapper
	resources   sync.Map // *Resource by schema.GroupVersionKind
}

// Reset drops the memoized discovery, REST mapper and per-resource clients.
func (c *Client) Reset() { c.api.Store(nil) }

// API returns the memoized result of discovery, and runs discovery if there is none.
func (c *Client) API(ctx context.Context) (*API, error) {
	return c.APIWith(ctx, time.Time{}, func(*API) bool { return true })
}

// APIWith returns the memoized result of discovery if wanted accepts it, or if it was requested no earlier than since.
// Otherwise it runs discovery again. Concurrent callers share one discovery.
func (c *Client) APIWith(ctx context.Context, since time.Time, wanted func(*API) bool) (*API, error) {
	suffices := func(api *API) bool { return api != nil && (!api.requestedAt.Before(since) || wanted(api)) }
	if api := c.api.Load(); suffices(api) {
		return api, nil
	}
	select {
	case c.discovering <- struct{}{}:
		defer func() { <-c.discovering }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if api := c.api.Load(); suffices(api) {
		return api, nil
	}
	api := &API{client: c, requestedAt: time.Now()}
	var err error
	if api.groups, err = c.discover(ctx); err != nil {
		return nil, fmt.Errorf("discovery: %w", err)
	}
	api.mapper = restmapper.NewDiscoveryRESTMapper(api.groups)
	c.api.Store(api)
	return api, nil
}

// Resource is API.Resource on the memoized result of discovery. Use a Finder for a kind that may appear later.
func (c *Client) Resource(ctx context.Context, kind schema.GroupVersionKind) (*Resource, error) {
	api, err := c.API(ctx)
	if err != nil {
		return nil, err
	}
	return api.Resource(kind)
}

// Resource returns the client for a kind, or a *NotServedError. An empty version means the preferred one.
func (a *API) Resource(kind schema.GroupVersionKind) (*Resource, error) {
	if memo, ok := a.resources.Load(kind); ok {
		return memo.(*Resource), nil
	}
	mapping, err := a.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	// The mapper also knows each kind in lower case and with "List" added, but no server accepts those spellings.
	if err != nil || !a.serves(mapping.GroupVersionKind) {
		return nil, &NotServedError{kind: kind, api: a}
	}
	resource := &Resource{
		client: a.client, gvr: mapping.Resource,
		Kind: mapping.GroupVersionKind, Namespaced: mapping.Scope.Name() == meta.RESTScopeNameNamespace,
	}
	a.resources.Store(kind, resource)
	return resource, nil
}

// Kinds yields each served version of each kind, in the server's order of preference. It skips subresources.
func (a *API) Kinds() iter.Seq2[schema.GroupVersionKind, metav1.APIResource] {
	return func(yield func(schema.GroupVersionKind, metav1.APIResource) bool) {
		for _, group := range a.groups {
			for _, version := range group.Group.Versions {
				for _, resource := range group.VersionedResources[version.Version] {
					kind := schema.GroupVersionKind{Group: group.Group.Name, Version: version.Version, Kind: resource.Kind}
					if !strings.Contains(resource.Name, "/") && !yield(kind, resource) {
						return
					}
				}
			}
		}
	}
}

func (a *API) serves(kind schema.GroupVersionKind) bool {
	for served := range a.Kinds() {
		if served == kind {
			return true
		}
	}
	return false
}

// ResourceNamed returns the client for a kind that is spelt as on kubectl's command line:
// by its kind, plural, singular or short name, with or without its group.
func (a *API) ResourceNamed(input string) (*Resource, error) {
	name, group, _ := strings.Cut(strings.ToLower(input), ".")
	for kind, resource := range a.Kinds() {
		names := append([]string{strings.ToLower(kind.Kind), resource.Name, resource.SingularName}, resource.ShortNames...)
		if slices.Contains(names, name) && (group == "" || group == kind.Group || group == kind.Version+"."+kind.Group) {
			return a.Resource(kind)
		}
	}
	return nil, &NotServedError{kind: schema.GroupVersionKind{Kind: input}, byName: true, api: a}
}

// NotServedError says that discovery doesn't list a kind. That is no proof that the kind is gone.
type NotServedError struct {
	kind   schema.GroupVersionKind
	byName bool // the kind is spelt as on kubectl's command line, so its group is unknown
	api    *API
}

// Error names the versions in which the kind is served or, if there are none, the kind with the nearest spelling.
func (e *NotServedError) Error() string {
	var versions, kinds []string
	groupVersions := map[string]string{}
	for served := range e.api.Kinds() {
		if served.Kind == e.kind.Kind {
			versions = append(versions, served.GroupVersion().String())
		}
		if groupVersions[served.Kind] == "" || served.Group == e.kind.Group {
			groupVersions[served.Kind] = served.GroupVersion().String()
		}
		kinds = append(kinds, served.Kind)
	}
	message := "the cluster does not serve the kind " + e.kind.Kind
	if e.kind.Version != "" {
		message += " in " + e.kind.GroupVersion().String()
	}
	if len(versions) > 0 {
		return message + "; it has that kind in " + strings.Join(versions, ", ")
	}
	if near := spelling.Nearest(e.kind.Kind, kinds); near != "" {
		return fmt.Sprintf("%s; the nearest is %s in %s", message, near, groupVersions[near])
	}
	return message
}
