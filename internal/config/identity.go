package config

import (
	"errors"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/yamltree"
)

// IdentityErr gives the problems that leave in doubt which record, in which cluster, the config stands for: all but those
// inside its addons. Any other counts, since an unknown key at the top may be a misspelt `name`.
func (c *Config) IdentityErr() error {
	if c.root == nil {
		return c.err
	}
	r, addons := c.Reader(), yamltree.ValueOf(c.root, "addons")
	if addons == nil {
		return c.err
	}
	isAddons := map[manifest.Position]bool{}
	for node := range yamltree.Nodes(addons) {
		isAddons[r.At(node)] = true
	}
	// A problem has only a line, which an addon may share with another key.
	for key, value := range yamltree.Pairs(c.root) {
		if key.Value == "addons" {
			continue
		}
		delete(isAddons, r.At(key))
		for node := range yamltree.Nodes(value) {
			delete(isAddons, r.At(node))
		}
	}
	return withoutProblemsAt(isAddons, c.err)
}

// withoutProblemsAt takes the problems at the given positions out of joined errors.
func withoutProblemsAt(positions map[manifest.Position]bool, err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var rest []error
		for _, inner := range joined.Unwrap() {
			rest = append(rest, withoutProblemsAt(positions, inner))
		}
		return errors.Join(rest...)
	}
	if problem, ok := errors.AsType[*manifest.Problem](err); ok && positions[problem.Position] {
		return nil
	}
	return err
}
