package kube

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/event"
)

// PermanentError is a permanent error of our own finding.
type PermanentError struct {
	Message string
	Field   string
	Advice  string
}

func (r *PermanentError) Error() string { return r.Message }

// The server gives these no code of their own, so its words are all there is to go by.
var (
	denial = regexp.MustCompile(`admission webhook ".*" denied the request|AdmissionPolicy '.*' .*denied request`)
	// What the server refuses only until a controller or another object has caught up.
	notYet = regexp.MustCompile(`error looking up service account|serviceaccount ".*" not found` +
		`|because it is being terminated|while custom resource definition is terminating` +
		`|no PriorityClass with name|RuntimeClass ".*" not found|status unknown for quota|not yet ready to handle request`)
	// Bad manifests that come back as a 500.
	malformed = regexp.MustCompile(`failed to create typed (patch|live) object|failed to convert (new|merged|pruned) object` +
		`|unable to convert unstructured object|illegal base64 data|quantities must match|cannot unmarshal|unrecognized type`)
	tooLarge = regexp.MustCompile(`request is too large|message larger than max`)
	// A client's failure that no second try can mend.
	brokenCredentials = regexp.MustCompile(`getting credentials|remote error: tls: (bad|expired|unknown|revoked) certificate` +
		`|remote error: tls: certificate required|server gave HTTP response to HTTPS client`)
)

func statusOf(err error) (metav1.Status, bool) {
	var withStatus apierrors.APIStatus
	if errors.As(err, &withStatus) {
		return withStatus.Status(), true
	}
	return metav1.Status{}, false
}

// IsPermanent reports whether an error will stay however long we wait.
func IsPermanent(err error) bool {
	if _, ok := errors.AsType[*event.Failure](err); ok {
		return true
	}
	if _, ok := errors.AsType[*PermanentError](err); ok {
		return true
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return true
	}
	status, ok := statusOf(err)
	switch {
	case !ok:
		return err != nil && brokenCredentials.MatchString(err.Error())
	case denial.MatchString(status.Message): // A webhook picks its own code and words.
		return true
	case strings.Contains(status.Message, "failed calling webhook"), strings.Contains(status.Message, "conversion webhook for"),
		notYet.MatchString(status.Message):
		return false
	case status.Code >= http.StatusInternalServerError:
		return malformed.MatchString(status.Message) || tooLarge.MatchString(status.Message)
	}
	switch status.Code {
	case http.StatusNotFound, http.StatusRequestTimeout, http.StatusConflict, http.StatusGone, http.StatusTooManyRequests:
		return false
	}
	return status.Code >= http.StatusBadRequest
}

// IsDenial reports whether an admission webhook or policy refused the request.
func IsDenial(err error) bool { return err != nil && denial.MatchString(err.Error()) }

// IsSchemaError reports whether the object doesn't fit its kind's schema, as this server knows it.
func IsSchemaError(err error) bool {
	return err != nil && !IsDenial(err) && (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || malformed.MatchString(err.Error()))
}

// IsGone tells an absent object from the other 404: an address that isn't served, as under a stale mapping.
func IsGone(err error) bool {
	status, _ := statusOf(err)
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) && status.Details != nil && status.Details.Name != ""
}

// Causes lists the fields that the server rejected.
func Causes(err error) []metav1.StatusCause {
	if status, _ := statusOf(err); status.Details != nil {
		return status.Details.Causes
	}
	return nil
}

var fieldInMessage = regexp.MustCompile(`typed patch object \(.*?\): (?:errors:\s+)?\.(.+?): |(?:unknown|duplicate) field "(.+?)"`)

// Field names the first field that an error is about, or gives "".
func Field(err error) string {
	if refusal, ok := errors.AsType[*PermanentError](err); ok {
		return refusal.Field
	}
	if match := fieldInMessage.FindStringSubmatch(err.Error()); match != nil {
		return match[1] + match[2]
	}
	for _, cause := range Causes(err) {
		if cause.Field != "" && cause.Field != "<nil>" {
			return cause.Field
		}
	}
	return ""
}

var (
	typedObjectPrefix = regexp.MustCompile(`^.*failed to create typed patch object \(.*?\): (?:errors:\s+)?\.?`)
	goValue           = regexp.MustCompile(`&(?:value\.valueUnstructured)?\{(?:Value:)?(.*)\}`)
)

// Describe words an error for a user, less the wrappings of client and server.
func Describe(err error) string {
	message := err.Error()
	if request, ok := errors.AsType[*url.Error](err); ok {
		message = strings.Replace(message, request.Error(), request.Err.Error(), 1)
	}
	if typedObjectPrefix.MatchString(message) {
		message = goValue.ReplaceAllString(typedObjectPrefix.ReplaceAllString(message, ""), "$1")
	}
	return strings.TrimPrefix(message, "Internal error occurred: ")
}

// Advice says what to try about an error, or gives "".
func Advice(err error) string {
	if refusal, ok := errors.AsType[*PermanentError](err); ok {
		return refusal.Advice
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "compare this machine's clock with the server's; if they agree, renew the server's certificate"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "take a fresh kubeconfig from the cluster, and use an address that the server's certificate names"
	}
	message := err.Error()
	switch {
	case strings.Contains(message, "getting credentials"):
		return "run the kubeconfig's exec plugin by hand, and log in if it asks"
	case apierrors.IsUnauthorized(err), brokenCredentials.MatchString(message):
		return "the server rejects the kubeconfig's credentials; take a fresh kubeconfig from the cluster"
	case IsDenial(err), strings.Contains(message, "violates PodSecurity"):
		return "change the object to satisfy the policy, or exempt it from the policy"
	case strings.Contains(message, "failed calling webhook"), strings.Contains(message, "conversion webhook for"):
		return "check that the webhook's pods run, that the API server can reach them, and that its caBundle is filled in"
	case strings.Contains(message, "exceeded quota"):
		return "raise the ResourceQuota, or ask for less"
	case apierrors.IsForbidden(err) && (strings.Contains(message, " cannot ") || strings.Contains(message, "RBAC permissions")):
		return "grant this user that permission, or use an administrator's kubeconfig"
	case apierrors.IsRequestEntityTooLargeError(err), tooLarge.MatchString(message):
		return "split the object: the server stores about 1.5 MB at most"
	case strings.Contains(message, "field not declared in schema"):
		return "check that field's spelling and indentation"
	case IsSchemaError(err):
		return "correct the manifest"
	case strings.Contains(message, "connection refused"), strings.Contains(message, "no such host"), strings.Contains(message, "i/o timeout"):
		return "check that the API server runs, and that the kubeconfig has its address"
	}
	return ""
}
