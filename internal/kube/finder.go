package kube

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Finder maps one kind to its Resource. While the kind is not served, each call asks discovery again.
// A Finder is for one goroutine.
type Finder func(context.Context) (*Resource, error)

// Finder makes the Finder of a kind. With no version it takes the preferred one.
func (c *Client) Finder(kind schema.GroupVersionKind) Finder {
	return c.finder(func(api *API) (*Resource, error) { return api.Resource(kind) })
}

// FinderByName makes the Finder of a kind that is spelt as on kubectl's command line.
func (c *Client) FinderByName(name string) Finder {
	return c.finder(func(api *API) (*Resource, error) { return api.ResourceNamed(name) })
}

func (c *Client) finder(find func(*API) (*Resource, error)) Finder {
	// Any answer of discovery since the last miss will do, so that many finders share one request.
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
