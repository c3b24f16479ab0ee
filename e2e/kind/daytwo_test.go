package kind_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// succeed runs a command on the first up's config, with these variables, and returns all that it printed.
func succeed(t *testing.T, variables []string, args ...string) string {
	t.Helper()
	return succeedWith(t, "testdata/cluster.yml", variables, args...)
}

// succeedWith is succeed for any config.
func succeedWith(t *testing.T, config string, variables []string, args ...string) string {
	t.Helper()
	args = append(args, "-c", config, "--timeout", patience.String(), "--kubeconfig", cluster.kubeconfig)
	command := exec.CommandContext(t.Context(), os.Getenv("BOOTSTRAP_BIN"), args...)
	command.Env = append(os.Environ(), variables...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, output)
	}
	return string(output)
}

var writeRequest = regexp.MustCompile(`debug: (POST|PUT|PATCH|DELETE) (\S+)`)

// expectSettled checks that, after real controllers have injected CAs and written status, there is nothing to do.
func expectSettled(t *testing.T, variables ...string) {
	t.Helper()
	succeed(t, variables, "plan", "--exit-code")
	writes := writeRequest.FindAllStringSubmatch(succeed(t, variables, "up", "--debug"), -1)
	if len(writes) == 0 {
		t.Error("not even the Lease's write shows, so this check sees nothing")
	}
	for _, write := range writes {
		if !strings.Contains(write[2], "/leases") {
			t.Errorf("a second up sent %s %s", write[1], write[2])
		}
	}
}

func TestSecondUpChangesNothing(t *testing.T) {
	inStage(t, afterUse)
	expectSettled(t)
}

func TestUpgradingAndDisablingCertManagerLeavesCertificatesInPlace(t *testing.T) {
	inStage(t, dayTwo)
	issuers, certificates := resource("cert-manager.io", "v1", "issuers"), resource("cert-manager.io", "v1", "certificates")
	const own = "apiVersion: cert-manager.io/v1, metadata: {name: own}"
	apply(t, issuers, "default", "own", "{"+own+", kind: Issuer, spec: {selfSigned: {}}}")
	apply(t, certificates, "default", "own",
		"{"+own+", kind: Certificate, spec: {secretName: own-tls, dnsNames: [own.example.com], issuerRef: {name: own}}}")
	issued := map[[2]string][]byte{{"default", "own-tls"}: nil, {"shop", "shop-tls"}: nil, {"cert-manager", "cluster-ca"}: nil}
	read := func(ctx context.Context, secret [2]string) ([]byte, error) {
		found, err := cluster.core.Secrets(secret[0]).Get(ctx, secret[1], metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return found.Data[corev1.TLSCertKey], nil
	}
	for secret := range issued {
		eventually(t, func(ctx context.Context) (err error) {
			issued[secret], err = read(ctx, secret)
			return err
		})
	}

	if output := succeed(t, []string{"WEBHOOK_REPLICAS=2"}, "up"); !strings.Contains(output, "configured Deployment cert-manager/cert-manager-webhook") {
		t.Fatalf("the upgrade did not change the webhook:\n%s", output)
	}
	expectSettled(t, "WEBHOOK_REPLICAS=2")

	succeed(t, []string{"CERT_MANAGER=false"}, "up", "-y")
	// Pods go by garbage collection, so by their end it has had its turn at the Secrets too.
	eventually(t, func(context.Context) error {
		if pods := listPods(t, "cert-manager", ""); len(pods) > 0 {
			return fmt.Errorf("%d pods of cert-manager are left", len(pods))
		}
		return nil
	})
	for secret, want := range issued {
		if got, err := read(t.Context(), secret); err != nil || len(want) == 0 || !bytes.Equal(got, want) {
			t.Errorf("the certificate in Secret %v is gone or has changed: %v", secret, err)
		}
	}
	get(t, issuers, "default", "own")
	get(t, certificates, "default", "own")
	get(t, certificates, "shop", "shop")
	expectSettled(t, "CERT_MANAGER=false")
}
