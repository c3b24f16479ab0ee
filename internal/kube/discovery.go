package kube

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	discoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
)

var errNotAggregated = errors.New("the server has no aggregated discovery")

// discover lists the served groups and resources. It reads /api and /apis concurrently, where client-go takes two round
// trips, and falls back to client-go for a server without aggregated discovery.
// A group that fails, such as that of an unavailable APIService, is left out and is no error.
func (c *Client) discover(ctx context.Context) ([]*restmapper.APIGroupResources, error) {
	var core, named []*restmapper.APIGroupResources
	var reads errgroup.Group
	reads.Go(func() (err error) { core, err = c.discoverRoot(ctx, "/api"); return err })
	reads.Go(func() (err error) { named, err = c.discoverRoot(ctx, "/apis"); return err })
	err := reads.Wait()
	if errors.Is(err, errNotAggregated) || apierrors.IsNotFound(err) {
		return restmapper.GetAPIGroupResourcesWithContext(ctx, c.Typed.DiscoveryClient)
	}
	return slices.Concat(core, named), err
}

// discoverRoot reads the aggregated discovery document at path, which is /api or /apis.
func (c *Client) discoverRoot(ctx context.Context, path string) ([]*restmapper.APIGroupResources, error) {
	var contentType string
	body, err := c.Typed.RESTClient().Get().AbsPath(path).SetHeader("Accept", discovery.AcceptV2+","+discovery.AcceptV1).
		Do(ctx).ContentType(&contentType).Raw()
	if err != nil {
		return nil, err
	}
	if aggregated, _ := discovery.ContentTypeIsGVK(contentType, discoveryv2.SchemeGroupVersion.WithKind("APIGroupDiscoveryList")); !aggregated {
		return nil, errNotAggregated
	}
	var document discoveryv2.APIGroupDiscoveryList
	if err := json.Unmarshal(body, &document); err != nil {
		return nil, err
	}
	list, resources, _ := discovery.SplitGroupsAndResources(document)
	var groups []*restmapper.APIGroupResources
	for _, group := range list.Groups {
		found := &restmapper.APIGroupResources{Group: group, VersionedResources: map[string][]metav1.APIResource{}}
		for _, version := range group.Versions {
			if served := resources[schema.GroupVersion{Group: group.Name, Version: version.Version}]; served != nil {
				found.VersionedResources[version.Version] = served.APIResources
			}
		}
		groups = append(groups, found)
	}
	return groups, nil
}
