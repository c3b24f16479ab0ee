package apply

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/dependents"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// immutableMessage matches the server's rejections of a change to an immutable field. Each kind has its own words for that.
var immutableMessage = regexp.MustCompile(`(?i)immutable|may not change once set|cannot change roleRef|may not be changed|` +
	`updates to .* are forbidden|pod updates may not|cannot be (changed|modified|updated)|can not be less than previous`)

// ImmutableField names the field that an error says can't change, or gives "".
func ImmutableField(err error) string {
	if found, is := errors.AsType[immutableError](err); is {
		return found.field
	}
	if !apierrors.IsInvalid(err) || kube.IsDenial(err) {
		return ""
	}
	for _, cause := range kube.Causes(err) {
		if immutableMessage.MatchString(cause.Message) {
			return cause.Field
		}
	}
	return ""
}

// immutableError says that a field can't change, where the server's own words don't.
type immutableError struct {
	field string
	error
}

// recognizeImmutable marks the rejection of an object that `recreate` names as one of an immutable field, if a new object
// would be accepted. A CRD makes a field immutable by a CEL rule, whose message may say anything.
func (w writer) recognizeImmutable(ctx context.Context, live *unstructured.Unstructured, rejection error) error {
	isCustom := !manifest.IsBuiltIn(w.resource.Kind.GroupKind())
	if !w.desired.Recreate || !isCustom || !apierrors.IsInvalid(rejection) || kube.IsDenial(rejection) || ImmutableField(rejection) != "" {
		return rejection
	}
	switch err := w.checkReplacement(ctx, live); {
	case isServerFault(err):
		return err
	case err != nil:
		return rejection
	}
	return immutableError{cmp.Or(kube.Field(rejection), "spec"), rejection}
}

// judgeRecreation finds what would go with an object that is deleted to be made anew. It fails if that would lose data.
func (a *Applier) judgeRecreation(ctx context.Context, o *Object, live *unstructured.Unstructured) (dependents.Verdict, error) {
	verdict, err := dependents.NewSurvey(a.Client).Judge(ctx, o.Node.ID, live)
	if verdict.Unchecked != "" && !o.Desired.Is(manifest.Job) {
		a.warn(o.Desired, verdict.Unchecked)
	}
	return verdict, cmp.Or(err, verdict.Refusal())
}

// checkReplacement finds out by a dry run whether the object could be created once the live one is deleted.
func (w writer) checkReplacement(ctx context.Context, live *unstructured.Unstructured) error {
	body, err := w.body(ctx, nil)
	if err != nil {
		return err
	}
	// The server validates and admits a new object before it finds the name taken.
	_, err = w.dryRunCreate(ctx, body)
	if err == nil || apierrors.IsAlreadyExists(err) || clashesOnlyWithItself(live, body, err) {
		return nil
	}
	return err
}

// clashesOnlyWithItself reports whether a new Service was rejected only for an address or port that comes free with the old one.
func clashesOnlyWithItself(live, body *unstructured.Unstructured, rejection error) bool {
	if !strings.Contains(rejection.Error(), "already allocated") {
		return false
	}
	old, wanted := manifest.As[corev1.Service](live.Object).Spec, manifest.As[corev1.Service](body.Object).Spec
	return !slices.ContainsFunc(wanted.Ports, func(port corev1.ServicePort) bool {
		return port.NodePort != 0 && !slices.ContainsFunc(old.Ports, func(held corev1.ServicePort) bool { return held.NodePort == port.NodePort })
	})
}
