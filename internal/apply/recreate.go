package apply

import (
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
)

// immutableMessage matches the server's rejections of a change to an immutable field. Each kind has its own words for that.
var immutableMessage = regexp.MustCompile(`(?i)immutable|may not change once set|cannot change roleRef|may not be changed|` +
	`updates to .* are forbidden|pod updates may not|cannot be (changed|modified|updated)|can not be less than previous`)

// ImmutableField names the field that an error says can't change, or gives "".
func ImmutableField(err error) string {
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

// checkReplacement finds out by a dry run whether the object could be created once the live one is deleted.
func (a *Applier) checkReplacement(ctx context.Context, resource *kube.Resource, d *plan.Desired, live *unstructured.Unstructured) error {
	body, err := a.body(ctx, resource, d, nil)
	if err != nil {
		return err
	}
	// The server validates and admits a new object before it finds the name taken.
	_, err = resource.Objects(d.GetNamespace()).Create(ctx, body, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: a.Owner.Manager()})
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
