package editor

import (
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/bootstrap/internal/edit"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// isRejection tells a verdict on an edit from an error that only keeps a plan from getting one. A conflict counts, so that it is retried.
func isRejection(err error) bool {
	return kube.IsDenial(err) || apierrors.IsInvalid(err) || apierrors.IsConflict(err) || (apierrors.IsBadRequest(err) && kube.IsPermanent(err))
}

// quotedObject matches the start of the server's answer to a patch that it can't decode. It quotes the whole patched object.
var quotedObject = regexp.MustCompile(`(?s)^.* is invalid: patch: Invalid value: ".*[}\]]": (strict decoding error: |json: )?`)

// explainRejection words the server's refusal of an edit. For a withdrawal, which no change of the config could cure, it names the way out.
func (p *pass) explainRejection(id manifest.ID, decision *edit.Decision, err error) error {
	if !kube.IsPermanent(err) {
		return err
	}
	message := quotedObject.ReplaceAllString(kube.Describe(err), "")
	switch {
	case len(decision.Applied) == 0:
		return &kube.PermanentError{
			Message: "its earlier values can't be put back: " + message,
			Advice:  fmt.Sprintf("to leave the object as it is, delete the Secret %s, which holds them", p.store.JournalName(p.addon, id)),
		}
	case kube.IsSchemaError(err):
		return &kube.PermanentError{Message: message, Advice: "correct the edit"}
	}
	return err
}
