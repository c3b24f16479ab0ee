package kube

import (
	"strings"
	"testing"
)

func TestDenialThatIsNoVerdictIsTransient(t *testing.T) {
	const validating, mutating = "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: ", "policy 'p' with binding 'b' denied request: "
	for _, c := range []struct {
		err    error
		advice string // for a transient error, or ""
	}{
		{status(500, webhookDenial+"cache not synced"), "its log"},
		{status(503, webhookDenial+"busy"), "its log"},
		{status(403, webhookDenial+"no params found"), ""},
		{status(422, validating+"failed to configure binding: paramKind kind `/v1, Kind=ConfigMap` not yet synced to use for admission"), "parameters"},
		{status(403, mutating+"failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction"), "parameters"},
		{status(403, `policy "p" denied request: failed to configure policy: failed to find resource referenced by paramKind: 'a/v1, Kind=B'`), "parameters"},
		{status(422, validating+"failed to configure binding: paramRef.namespace must not be provided for a cluster-scoped `paramKind`"), ""},
		{status(403, mutating+"expression failed"), ""},
	} {
		isVerdict := c.advice == ""
		if IsPermanent(c.err) != isVerdict || IsDenial(c.err) != isVerdict || IsSchemaError(c.err) || !strings.Contains(Advice(c.err), c.advice) {
			t.Errorf("%v: permanent %t, denial %t, schema %t, advice %q", c.err, IsPermanent(c.err), IsDenial(c.err), IsSchemaError(c.err), Advice(c.err))
		}
	}
}
