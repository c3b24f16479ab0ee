package kube

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/event"
)

func TestCertificateFromTheFutureNamesTheClock(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotBefore: time.Now().Add(time.Hour), NotAfter: time.Now().Add(2 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	client, err := NewClient(&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: ca}}, Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.Ready(t.Context()); !IsPermanent(err) || !strings.Contains(Describe(err), "not yet valid") || !strings.Contains(Advice(err), "clock") {
		t.Fatalf("got %v, with the advice %q", err, Advice(err))
	}
}

var configMaps = schema.GroupResource{Resource: "configmaps"}

// status is an error as the API server sends it.
func status(code int32, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Message: message}}
}

func invalid(causes ...*field.Error) error {
	return apierrors.NewInvalid(schema.GroupKind{Kind: "Service"}, "web", causes)
}

const (
	webhookDenial = `admission webhook "check.test" denied the request: `
	typedPatch    = "failed to create typed patch object (web/a; /v1, Kind=ConfigMap): "
)

func TestErrorsAreClassified(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		want string // the classes, in the order permanent, denial, schema, gone
	}{
		"no error":                     {nil, ""},
		"a network error":              {errors.New("connection refused"), ""},
		"our own error, wrapped":       {fmt.Errorf("step: %w", &PermanentError{}), "permanent"},
		"a failure":                    {&event.Failure{}, "permanent"},
		"an untrusted server":          {&tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}}, "permanent"},
		"a failed exec plugin":         {errors.New("getting credentials: exit status 1"), "permanent"},
		"a rejected certificate":       {errors.New("remote error: tls: expired certificate"), "permanent"},
		"401":                          {status(401, "Unauthorized"), "permanent"},
		"403":                          {status(403, "cannot get"), "permanent"},
		"408":                          {status(408, "timeout"), ""},
		"409":                          {status(409, "modified"), ""},
		"410":                          {status(410, "too old"), ""},
		"429":                          {status(429, "slow down"), ""},
		"500":                          {status(500, "etcd leader changed"), ""},
		"an absent object":             {apierrors.NewNotFound(configMaps, "a"), "gone"},
		"a 404 that names nothing":     {status(404, "could not find the requested resource"), ""},
		"a 404 that is no Status":      {apierrors.NewGenericServerResponse(404, "GET", configMaps, "a", "404 page not found", 0, true), ""},
		"an invalid object":            {invalid(field.Required(field.NewPath("spec"), "")), "permanent schema"},
		"a bad request":                {apierrors.NewBadRequest("bad"), "permanent schema"},
		"a bad manifest as a 500":      {status(500, typedPatch+".x: field not declared in schema"), "permanent schema"},
		"too large for etcd":           {status(500, "etcdserver: request is too large"), "permanent"},
		"a webhook's denial":           {status(400, webhookDenial+"no"), "permanent denial"},
		"a denial in transient words":  {status(409, webhookDenial+`serviceaccount "a" not found`), "permanent denial"},
		"a policy's denial":            {status(422, "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no"), "permanent denial"},
		"a webhook that is down":       {status(500, `failed calling webhook "a": connection refused`), ""},
		"a conversion that is down":    {status(403, "conversion webhook for a/v1 failed"), ""},
		"a ServiceAccount yet to come": {status(403, `error looking up service account a/default`), ""},
		"a terminating namespace":      {status(403, "in namespace a because it is being terminated"), ""},
		"a quota yet to be counted":    {status(403, "status unknown for quota: a"), ""},
	} {
		var classes []string
		for i, is := range []bool{IsPermanent(c.err), IsDenial(c.err), IsSchemaError(c.err), IsObjectNotFound(c.err)} {
			if is {
				classes = append(classes, []string{"permanent", "denial", "schema", "gone"}[i])
			}
		}
		if got := strings.Join(classes, " "); got != c.want {
			t.Errorf("%s is %q, want %q", name, got, c.want)
		}
	}
}

func TestFieldNamesTheFirstFieldAtFault(t *testing.T) {
	for _, c := range []struct {
		err  error
		want string
	}{
		{&PermanentError{Field: "spec.type"}, "spec.type"},
		{status(500, typedPatch+".data.a: expected string"), "data.a"},
		{status(500, typedPatch+"errors:\n  .data.a: expected string\n  .data.b: expected string"), "data.a"},
		{status(400, `strict decoding error: unknown field "spec.sise"`), "spec.sise"},
		{status(400, `strict decoding error: duplicate field "spec.size"`), "spec.size"},
		{invalid(field.Required(nil, ""), field.Required(field.NewPath("spec", "ports"), "")), "spec.ports"},
		{errors.New("no field"), ""},
	} {
		if got := Field(c.err); got != c.want {
			t.Errorf("the field of %q is %q, want %q", c.err, got, c.want)
		}
	}
}

func TestDescribeDropsWhatClientAndServerAdd(t *testing.T) {
	for _, c := range []struct {
		err  error
		want string
	}{
		{fmt.Errorf("discovery: %w", &url.Error{Op: "Get", URL: "https://server.test/api", Err: io.EOF}), "discovery: EOF"},
		{status(500, "Internal error occurred: failed calling webhook"), "failed calling webhook"},
		{status(500, typedPatch+".data.a: expected string, got &value.valueUnstructured{Value:1}"), "data.a: expected string, got 1"},
		{status(500, typedPatch+".data.a: expected string, got &{true}"), "data.a: expected string, got true"},
		{errors.New("plain &{text}"), "plain &{text}"},
	} {
		if got := Describe(c.err); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAdviceFitsTheError(t *testing.T) {
	for _, c := range []struct {
		err  error
		want string // a part of the advice, or "" for no advice
	}{
		{&PermanentError{Message: "connection refused", Advice: "run again"}, "run again"},
		{&tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}}, "an address that the server's certificate names"},
		{errors.New("getting credentials: exit status 1"), "exec plugin"},
		{status(401, "Unauthorized"), "rejects the kubeconfig's credentials"},
		{status(403, webhookDenial+"you cannot do that"), "satisfy the policy"},
		{status(403, "violates PodSecurity"), "satisfy the policy"},
		{status(500, "failed calling webhook: connection refused"), "the webhook's pods"},
		{status(403, "exceeded quota: a"), "ResourceQuota"},
		{status(403, `User "a" cannot get resource`), "grant this user"},
		{status(413, "limit is 3145728"), "split the object"},
		{status(500, typedPatch+".x: field not declared in schema"), "spelling and indentation"},
		{apierrors.NewBadRequest("bad"), "correct the manifest"},
		{errors.New("dial tcp: connection refused"), "the API server runs"},
		{status(503, "busy"), ""},
	} {
		if got := Advice(c.err); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("the advice for %q is %q, want %q", c.err, got, c.want)
		}
	}
}
