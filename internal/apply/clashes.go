package apply

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/plan"
)

// strays lists the fields that others have added, and that the update would remove if they were in its way.
func (u *update) strays() []plan.Addition {
	return slices.DeleteFunc(u.writer.applier.Owner.Strays(u.writer.desired, u.live), func(addition plan.Addition) bool { return addition.IsIn(u.transfer) })
}

// removeClashes is for a manifest that is valid alone, but not merged with what someone else has added: tcpSocket beside
// its httpGet, or a limit below its request. It has the update remove those, and reports whether it may then be expected to pass.
func (u *update) removeClashes(ctx context.Context, rejection error) (bool, error) {
	// The rejection may also be about the very fields that a transfer removes.
	if !kube.IsSchemaError(rejection) || len(kube.Causes(rejection)) == 0 || ImmutableField(rejection) != "" || len(u.strays())+len(u.transfer) == 0 {
		return false, nil
	}
	switch err := u.writer.checkReplacement(ctx, u.live); {
	case kube.IsSchemaError(err):
		return false, nil
	case isServerFault(err):
		return false, err
	}
	clashes, err := u.findClashes(ctx, rejection)
	if err != nil || len(clashes)+len(u.transfer) == 0 {
		return false, err
	}
	return true, u.remove(ctx, clashes)
}

// findClashes gives the strays that stand in the place of a rejected field, and those with which a new object would be rejected.
// The first rule is needed for Services, whose ports the server finds allocated before it validates anything.
func (u *update) findClashes(ctx context.Context, rejection error) ([]plan.Addition, error) {
	var clashes, untried, harmless []plan.Addition
	for _, stray := range u.strays() {
		parent := strings.Join(managed.Keys(stray.Path[:len(stray.Path)-1]), ".")
		isRejected := slices.ContainsFunc(kube.Causes(rejection), func(cause metav1.StatusCause) bool {
			field := listIndex.ReplaceAllString(cause.Field, "")
			return field == parent || field[:max(0, strings.LastIndex(field, "."))] == parent
		})
		if isRejected && stray.Replaces(u.writer.desired, u.live) {
			clashes = append(clashes, stray)
		} else {
			untried = append(untried, stray)
		}
	}
	// One may be valid only with another, as a mount is with its volume, so those that fail are tried again.
	for progressed := true; progressed; {
		var failed []plan.Addition
		for _, stray := range untried {
			switch err := u.checkNewWith(ctx, append(harmless, stray)); {
			case isServerFault(err):
				return nil, err
			case kube.IsSchemaError(err):
				failed = append(failed, stray)
			default:
				harmless = append(harmless, stray)
			}
		}
		progressed, untried = len(failed) < len(untried), failed
	}
	return append(clashes, untried...), nil
}

// checkNewWith is checkReplacement for the manifest together with some additions to the live object.
func (u *update) checkNewWith(ctx context.Context, additions []plan.Addition) error {
	combined, w := *u.writer.desired, u.writer
	combined.Unstructured, w.desired = combined.DeepCopy(), &combined
	for _, addition := range additions {
		if value, found := managed.Lookup(u.live.Object, addition.Path); found {
			managed.Set(combined.Object, addition.Path, runtime.DeepCopyJSONValue(value))
		}
	}
	return w.checkReplacement(ctx, u.live)
}
