package history

import (
	"context"
	"errors"
	"fmt"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/revision"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/wait"
)

// Reader reads a config's revisions, and teaches the redactor the secret values of each.
type Reader struct {
	Runner  wait.Runner
	Store   *state.Store
	Secrets *redact.Redactor
}

// unusableError says why a revision can't be used. Any other error of a Reader is one of the run.
type unusableError struct{ why string }

func (e unusableError) Error() string { return e.why }

// readParts reads and checks the parts of a revision.
func (r Reader) readParts(ctx context.Context, stored *record.Revision) ([]revision.Part, error) {
	switch {
	case stored.Problem != "":
		return nil, unusableError{stored.Problem}
	case len(stored.Parts) == 0:
		return nil, unusableError{"its run did not get as far as storing it"}
	}
	var parts []revision.Part
	for _, listed := range stored.Parts {
		part := revision.Part{RevisionPart: listed}
		var problem error
		err := r.Runner.Retry(ctx, fmt.Sprint("revision ", stored.Number()), func(ctx context.Context) (err error) {
			var exists bool
			switch part.Data, exists, err = r.Store.ReadPart(ctx, listed); {
			case kube.IsPermanent(err):
				problem, err = errors.New(kube.Describe(err)), nil
			case err == nil && !exists:
				problem = fmt.Errorf("its Secret %s/%s is gone", part.Namespace, part.Name)
			case err == nil:
				problem = part.Check()
			}
			return err
		})
		if err != nil {
			return nil, err
		} else if problem != nil {
			return nil, unusableError{problem.Error()}
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func (r Reader) read(ctx context.Context, stored *record.Revision) (*revision.Content, error) {
	parts, err := r.readParts(ctx, stored)
	if err != nil {
		return nil, err
	}
	content, err := revision.Unpack(parts)
	if err != nil {
		return nil, unusableError{"it is damaged: " + err.Error()}
	}
	content.Teach(r.Secrets)
	return content, nil
}

// readIfUsable is read for a revision that the run can do without. It gives nil for one that is nil or unusable.
func (r Reader) readIfUsable(ctx context.Context, stored *record.Revision) (*revision.Content, error) {
	if stored == nil {
		return nil, nil
	}
	content, err := r.read(ctx, stored)
	if _, isUnusable := errors.AsType[unusableError](err); isUnusable {
		return nil, nil
	}
	return content, err
}

// Check fails as a rollback to the revision with that number would, if the revision can't be read.
func (r Reader) Check(ctx context.Context, rec *record.Record, number int) error {
	_, err := r.readParts(ctx, rec.History.Find(number))
	return refusal(rec, number, err)
}

// List gives an addon's revisions. It reads the parts of each, to tell whether there is any rolling back to it.
func (r Reader) List(ctx context.Context, rec *record.Record) (*event.AddonHistory, error) {
	listed := &event.AddonHistory{Addon: rec.Addon, Revisions: []event.Revision{}}
	if rec.History.Latest() == nil {
		listed.Note = whyNone(rec)
		return listed, nil
	}
	var numbers []int
	for i, stored := range rec.History.Revisions {
		numbers, listed.Revisions = append(numbers, i), append(listed.Revisions, stored.Revision)
	}
	return listed, parallel.Each(numbers, func(i int) error {
		_, err := r.readParts(ctx, &rec.History.Revisions[i])
		if unusable, isUnusable := errors.AsType[unusableError](err); isUnusable {
			listed.Revisions[i].Problem, err = unusable.why, nil
		}
		return err
	})
}

// whyNone says why an installed addon has no revision.
func whyNone(rec *record.Record) string {
	if rec.History != nil && rec.History.Unreadable != nil {
		return rec.History.Unreadable.Error()
	}
	return "it has no revision yet; the next `up` that changes it makes the first, unless `history` is 0"
}
