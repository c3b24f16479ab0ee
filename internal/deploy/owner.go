package deploy

import (
	"context"
	"slices"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/work"
)

// ownerOf gives the config's identity as far as its own records tell.
func ownerOf(p *project.Project, records record.Set) plan.Owner {
	return plan.NewOwner(p.Config.Name, p.Config.StateNamespace, records, nil)
}

// ownerAmongNamesakes is ownerOf, and also knows the objects of the configs that have the same name in other
// state namespaces. That takes a list of Secrets in all namespaces, so it is only for objects that may be theirs.
func (r *Run) ownerAmongNamesakes(ctx context.Context, p *project.Project, records record.Set) (plan.Owner, error) {
	var namesakes []*record.Record
	err := r.runner.Retry(ctx, "the records of other configs", func(ctx context.Context) (err error) {
		namesakes, err = r.storeOf(p).LoadNamesakes(ctx)
		return err
	})
	return plan.NewOwner(p.Config.Name, p.Config.StateNamespace, records, namesakes), err
}

// tellFromNamesakes gives the work an owner that knows its namesakes, if an object of the config, or one that has left it, may be theirs.
func (r *Run) tellFromNamesakes(ctx context.Context, p *project.Project, w *work.Set) (err error) {
	objects := w.Objects()
	if !slices.ContainsFunc(objects, func(o *apply.Object) bool {
		return o.Snapshot.Metadata != nil && !o.Desired.Implied && w.Applier.Owner.MayBeNamesakes(o.Snapshot.Metadata)
	}) && !goesByMarks(r.leftovers(w, nil)) {
		return nil
	}
	w.Applier.Owner, err = r.ownerAmongNamesakes(ctx, p, w.Records)
	for _, o := range objects {
		o.Policy.Owner = w.Applier.Owner
	}
	return err
}

// goesByMarks reports whether some removal has an entry with no UID, whose object only its marks show to be ours.
func goesByMarks(removals []*plan.Removal) bool {
	return slices.ContainsFunc(removals, func(removal *plan.Removal) bool {
		return slices.ContainsFunc(removal.Entries, func(entry record.Entry) bool { return entry.UID == "" })
	})
}
