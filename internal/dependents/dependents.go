// Package dependents keeps a deletion from reaching, through any depth of owners, what can't be made again.
//
// Whatever deletes an object first asks a Survey for a Verdict on it, which only reads. To recreate an object:
//
//	verdict, err := dependents.NewSurvey(client).Judge(ctx, id, live)
//	if err = cmp.Or(err, verdict.Refusal()); err != nil {
//		return err // The plan of a recreation stops here too, and shows verdict.Note().
//	}
//	return verdict.Delete(ctx, func() error { return apply.Delete(ctx, resource, id, live.GetUID()) })
package dependents

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

// Verdict says whether an object may be deleted, given what would go with it. The zero value protects nothing.
type Verdict struct {
	// Decision is Delete or Keep. Its message names what is spared, or why the object has to stay.
	Decision plan.Decision
	// Unchecked says what could not be looked at, in the words of a warning. It is "" if nothing was missed.
	Unchecked string

	client *kube.Client
	spared []*spared
}

// spared is a dependent that has to outlive its owners.
type spared struct {
	*object
	// doomed are those of its own owners that go with the deletion.
	doomed sets.Set[types.UID]
	// pinned says that this verdict gave it its reference to itself.
	pinned bool
}

// Judge finds what would go with an object, and has plan decide on its deletion. live may be the metadata alone.
func (s *Survey) Judge(ctx context.Context, id manifest.ID, live metav1.Object) (Verdict, error) {
	id.Namespace = live.GetNamespace() // An ID's namespace may be a guess.
	scope, err := s.scopeOf(ctx, id.Namespace)
	if err != nil {
		return Verdict{}, err
	}
	verdict := Verdict{client: s.client}
	if len(scope.unseen) > 0 {
		verdict.Unchecked = "owners were not checked, so a deletion may take data with it: this user can't " + strings.Join(sets.List(scope.unseen), " or ")
	}
	reaches := scope.byOwner[live.GetUID()]
	if id.GroupKind() == manifest.StatefulSet {
		set, err := s.readWhole(ctx, id, live)
		if set == nil {
			return Verdict{Decision: plan.Decision{Operation: plan.Delete, Reason: plan.Absent}}, err
		}
		live, reaches = set, slices.Concat(reaches, scope.claimsToBeOwnedBy(set))
	}
	found := plan.Dependents{ClaimsUnseen: scope.claimsUnseen}
	for _, reach := range reaches {
		found.Found = append(found.Found, plan.Dependent{ID: reach.dependent.id, Finalizers: reach.finalizers})
		verdict.spared = append(verdict.spared, &spared{object: reach.dependent, doomed: reach.through})
	}
	verdict.Decision = plan.DecideCascade(id, plan.Live{Object: live}, found)
	return verdict, nil
}

// readWhole gives the whole object of which live may be only the metadata, or nil if it is gone.
func (s *Survey) readWhole(ctx context.Context, id manifest.ID, live metav1.Object) (*unstructured.Unstructured, error) {
	whole, isWhole := live.(*unstructured.Unstructured)
	if isWhole {
		return whole, nil
	}
	err := s.Bound.Do(ctx, func() error {
		resource, err := s.client.Finder(id.GroupKind().WithVersion(""))(ctx)
		if err == nil {
			whole, err = resource.Get(ctx, id.Namespace, id.Name)
		}
		return err
	})
	return whole, err
}

// claimsToBeOwnedBy lists the claims that a StatefulSet doesn't own yet, but that its controller may give it at any moment.
func (sc *scope) claimsToBeOwnedBy(set *unstructured.Unstructured) []*reach {
	var reaches []*reach
	for _, claim := range sc.claims {
		isOwned := slices.ContainsFunc(sc.byOwner[set.GetUID()], func(known *reach) bool { return known.dependent == claim })
		if !isOwned && plan.DeletesClaim(set, claim.Name) {
			reaches = append(reaches, &reach{dependent: claim, through: sets.New(set.GetUID())})
		}
	}
	return reaches
}

// Refusal is the error of a recreation that the verdict forbids, or nil.
func (v Verdict) Refusal() error {
	if v.Decision.Operation != plan.Keep {
		return nil
	}
	return &kube.PermanentError{
		Message: "it can't be deleted and made anew: " + v.Decision.Message,
		Advice:  "undo the change, or secure its data and delete it yourself",
	}
}

// Note tells the user what the deletion spares and what was not checked. It is "" if there is nothing to tell.
func (v Verdict) Note() string {
	return strings.Join(slices.DeleteFunc([]string{v.Decision.Message, v.Unchecked}, func(part string) bool { return part == "" }), "; ")
}

// Delete protects the dependents, calls send, which deletes the object, and releases them. Other deletions may be under way meanwhile.
func (v Verdict) Delete(ctx context.Context, send func() error) error {
	if err := v.Protect(ctx); err != nil {
		return err
	}
	if err := send(); err != nil {
		return err
	}
	for _, dependent := range v.spared {
		dependent.pinned = false // Another deletion may rely on the same reference.
	}
	Release(ctx, v)
	return nil
}
