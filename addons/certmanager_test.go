package addons_test

import "testing"

const controller = "Deployment/cert-manager"

func TestCertManager(t *testing.T) {
	defaults, s := render(t, only("cert-manager", "")), everyOption(t)

	t.Run("has no issuer by default", func(t *testing.T) {
		defaults.wantNone(t, "Issuer/")
		defaults.wantNone(t, "ClusterIssuer/")
		defaults.wantNone(t, "Certificate/")
		defaults.wantNoArg(t, controller, "--default-issuer")
		defaults.wantNoArg(t, controller, "--dns01")
	})
	t.Run("installs issuers as they are written", func(t *testing.T) {
		s.want(t, "ClusterIssuer/self-signed", "apiVersion", "cert-manager.io/v1")
		s.want(t, "ClusterIssuer/self-signed", "spec", "{selfSigned: {}}")
		s.want(t, "Issuer/local", "metadata.labels.team", "platform")
		s.want(t, "Issuer/local", "metadata.namespace", "cert-manager")
	})
	t.Run("chains the self-signed CA to a ClusterIssuer", func(t *testing.T) {
		s.want(t, "Issuer/internal-ca-root", "spec", "{selfSigned: {}}")
		s.want(t, "Certificate/internal-ca", "spec", `{
			isCA: true, commonName: 'Example "internal" CA: #1', duration: 43800h, secretName: internal-ca,
			privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never},
			issuerRef: {group: cert-manager.io, kind: Issuer, name: internal-ca-root}}`)
		s.want(t, "ClusterIssuer/internal-ca", "spec.ca.secretName", "internal-ca")
	})
	t.Run("sets the default issuer", func(t *testing.T) {
		s.wantArgs(t, controller, "--default-issuer-group=certmanager.step.sm",
			"--default-issuer-kind=StepClusterIssuer", "--default-issuer-name=internal")
		render(t, readFile(t, "../configs/cluster.yml")).wantArgs(t, controller, "--default-issuer-group=cert-manager.io",
			"--default-issuer-kind=ClusterIssuer", "--default-issuer-name=cluster-ca")
	})
	t.Run("sets up the ACME challenges", func(t *testing.T) {
		s.wantArgs(t, controller, "--acme-http01-solver-image=mirror.example.com/cert-manager-acmesolver:v1.21.3",
			"--dns01-recursive-nameservers=127.0.0.1:5353,[::1]:5353", "--dns01-recursive-nameservers-only")
	})
	t.Run("points its webhooks at its namespace and leaves the CA to the injector", func(t *testing.T) {
		moved := render(t, only("cert-manager", "namespace: pki"))
		for _, kind := range []string{"Mutating", "Validating"} {
			id := kind + "WebhookConfiguration/cert-manager-webhook"
			moved.want(t, id, "webhooks.0.clientConfig.service.namespace", "pki")
			moved.want(t, id, "webhooks.0.clientConfig.caBundle", "null")
			if got := moved[id].GetAnnotations()["cert-manager.io/inject-ca-from-secret"]; got != "pki/cert-manager-webhook-ca" {
				t.Errorf("%s takes its CA from %q", id, got)
			}
		}
	})
}
