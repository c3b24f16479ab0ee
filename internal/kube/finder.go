package kube

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Finder returns the Resource of one kind. While the kind is not served, each call runs discovery again.
// A Finder is not safe for concurrent use.
type Finder func(context.Context) (*Resource, error)

// Finder returns a Finder for the kind. An empty version means the preferred one.
func (c *Client) Finder(kind schema.GroupVersionKind) Finder {
	return c.newFinder(func(api *API) (*Resource, error) { return api.Resource(kind) })
}

// FinderByName returns a Finder for a kind that is spelt as on kubectl's command line.
func (c *Client) FinderByName(name string) Finder {
	return c.newFinder(func(api *API) (*Resource, error) { return api.ResourceNamed(name) })
}

func (c *Client) newFinder(find func(*API) (*Resource, error)) Finder {
	// Any discovery since the last miss is recent enough, so that many Finders share one request.
	lastMiss := time.Now()
	return func(ctx context.Context) (*Resource, error) {
		api, err := c.APIWith(ctx, lastMiss, func(api *API) bool {
			_, err := find(api)
			return err == nil
		})
		if err != nil {
			return nil, err
		}
		resource, err := find(api)
		if err != nil {
			lastMiss = time.Now()
		}
		return resource, err
	}
}

// IsNotServed reports whether an error says that discovery doesn't list a kind.
func IsNotServed(err error) bool {
	_, is := errors.AsType[*NotServedError](err)
	return is
}
