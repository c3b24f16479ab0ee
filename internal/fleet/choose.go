// Package fleet chooses among the clusters of a config, and runs a command on them in waves. It knows nothing of the command.
package fleet

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/spelling"
)

// Choice picks clusters. With both Names and a Selector, a cluster must match both.
type Choice struct {
	Names    []string // each may be a glob
	Selector string
	All      bool
}

// ErrNoChoice keeps a command from taking every cluster unasked.
var ErrNoChoice = errors.New("this config has `clusters`; choose with --cluster, --cluster-selector or --all-clusters")

// IsMade reports whether anything has been chosen.
func (c Choice) IsMade() bool { return c.All || len(c.Names) > 0 || c.Selector != "" }

// Of gives the chosen clusters, in their order. A choice that comes to nothing is an error, as is each name that matches nothing.
func (c Choice) Of(clusters []config.Cluster) ([]config.Cluster, error) {
	switch {
	case !c.IsMade():
		return nil, ErrNoChoice
	case c.All && (len(c.Names) > 0 || c.Selector != ""):
		return nil, errors.New("--all-clusters can't go with --cluster or --cluster-selector")
	}
	selector, err := labels.Parse(c.Selector)
	if err != nil {
		return nil, fmt.Errorf("the cluster selector %q: %w", c.Selector, err)
	} else if c.Selector != "" && selector.Empty() {
		return nil, errors.New("the cluster selector is empty")
	}
	var names []string
	for _, cluster := range clusters {
		names = append(names, cluster.Name)
	}
	var problems []error
	named := map[string]bool{}
	for _, pattern := range c.Names {
		matching := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			matches, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
			return !matches
		})
		if len(matching) == 0 {
			problems = append(problems, fmt.Errorf("no cluster matches %q%s", pattern, hint(pattern, names)))
		}
		for _, name := range matching {
			named[name] = true
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(clusters), func(cluster config.Cluster) bool {
		return (len(c.Names) > 0 && !named[cluster.Name]) || !selector.Matches(labels.Set(cluster.Labels))
	})
	if len(chosen) == 0 && len(problems) == 0 {
		problems = append(problems, fmt.Errorf("no chosen cluster has the labels %s", c.Selector))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return chosen, nil
}

// hint is spelling.Hint, but doesn't list the names of a large fleet.
func hint(word string, names []string) string {
	if len(names) > 20 && spelling.Nearest(word, names) == "" {
		return ""
	}
	return spelling.Hint(word, names)
}
