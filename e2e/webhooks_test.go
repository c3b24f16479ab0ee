package e2e

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/e2e/testcluster"
)

// admitted records what the webhook behind $N/hook is shown, and lets it pass.
func (e *env) admitted() func(resource, name string) bool {
	var seen sync.Map
	e.cluster.Webhook(e.id, "hook").Review(func(request *admissionv1.AdmissionRequest) error {
		seen.Store([2]string{request.Resource.Resource, request.Name}, true)
		return nil
	})
	return func(resource, name string) bool {
		_, ok := seen.Load([2]string{resource, e.expand(name)})
		return ok
	}
}

func TestObjectsOfAnotherAddonWaitForALateWebhook(t *testing.T) {
	e := newEnv(t)
	admitted, hook := e.admitted(), e.cluster.Webhook(e.id, "hook")
	release := e.cluster.HoldImage(e.expand("$N-hook"))
	hook.Refuse(true)
	e.config(
		e.addon("app", "", widget("one", ""), configMap("unmatched", "")),
		e.addon("operator", "", append([]string{widgetCRD, webhook("$N", "$N.test", "widgets", "")}, hookBackend...)...))

	// First its pod has not started. The configuration is there already, as some backends need.
	up := e.start("up").says("app: waiting for a ready endpoint of the webhook's Service $N/hook")
	e.get(inCluster(webhookConfigs, "$N"))
	e.get(inNamespace(configMaps, "unmatched"))
	e.expectWrites("widgets", 0)

	// Then the pod is Ready, but refuses connections.
	release()
	up.says("waiting for the server to accept Widget $N/one: failed calling webhook")
	e.newNaive(e.cluster.Config, "naive").expectDefeat("failed calling webhook", widget("naive", ""))

	// Then it answers, but its CA is not injected.
	hook.Refuse(false)
	up.says("certificate signed by unknown authority")
	e.expectGone(inNamespace(widgets, "one"))

	e.injectCA()
	up.expect(0)
	if !admitted("widgets", "one") {
		t.Fatal("the object went past the webhook")
	}

	// What has not changed doesn't need the webhook.
	hook.Refuse(true)
	e.expectSettled()
}

func (e *env) injectCA() {
	e.t.Helper()
	configurations := e.typed.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	configuration, err := configurations.Get(e.t.Context(), e.id, metav1.GetOptions{})
	must(e.t, err)
	configuration.Webhooks[0].ClientConfig.CABundle = e.cluster.CABundle()
	_, err = configurations.Update(e.t.Context(), configuration, metav1.UpdateOptions{FieldManager: "injector"})
	must(e.t, err)
}

func TestWebhookDenialFailsAtOnce(t *testing.T) {
	e := newEnv(t)
	e.cluster.Webhook(e.id, "hook").Review(func(*admissionv1.AdmissionRequest) error {
		return errors.New("too big, and status unknown for quota") // Words that would be transient from the server itself.
	})
	e.stack(append([]string{widgetCRD, widget("one", "size: 9"), webhook("$N", "$N.test", "widgets", e.caBundle())}, hookBackend...)...)
	e.run("up").expectFailure("app", "app.yml:3: Widget $N/one", "denied the request: too big")
	if calls := e.cluster.Webhook(e.id, "hook").Calls(); calls != 1 {
		t.Fatalf("the webhook was asked %d times", calls)
	}
}

func TestFailClosedWebhookForEverythingBesideItsBackendAndACNI(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{NeedCNI: true})
	admitted := e.admitted()
	policy := strings.Replace(webhook("$N", "", "pods, services", e.caBundle()), "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $N}}, ", "", 1)
	release := e.cluster.HoldImage("network")
	e.config(
		e.addon("app", "", pod("bare", "web", ""), service("web", "web", "")),
		e.addon("network", "", cni("network", "network")),
		e.addon("policy", "", append([]string{policy}, hookBackend...)...))

	// The CNI is recognised, with no network.provider.
	up := e.start("up").says("policy: waiting for the pod network (DaemonSet $N/network)")
	e.expectWrites("deployments", 0)
	e.expectWrites("validatingwebhookconfigurations", 0)
	release()
	up.expect(0)

	e.expectWrites("validatingwebhookconfigurations", 1)
	if hooks := fmt.Sprint(e.get(inCluster(webhookConfigs, "$N")).Object["webhooks"]); !strings.Contains(hooks, "failurePolicy:Fail") {
		t.Fatalf("the policy was weakened: %s", hooks)
	}
	if !admitted("pods", "bare") || !admitted("services", "web") {
		t.Fatal("an object went past the webhook")
	}
}

func TestObjectWaitsForItsConversionWebhook(t *testing.T) {
	e := newEnv(t)
	release := e.cluster.HoldImage(e.expand("$N-hook"))
	converting := strings.Replace(crd("Widget", "widgets", "Namespaced", crdVersion("v1", false, sizeField), crdVersion("v2", true, sizeField)), "spec: {group:",
		fmt.Sprintf("spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: %s, service: {namespace: $N, name: hook}}}}, group:", e.caBundle()), 1)
	e.stack(append([]string{widget("one", "size: 1"), converting}, hookBackend...)...)
	up := e.start("up").says("waiting for a ready endpoint")
	e.expectWrites("widgets", 0)
	release()
	up.expect(0)
	e.expectField(inNamespace("$N.test/v2/widgets", "one"), "1", "spec", "size")
	e.run("down", "--purge", "-y").expect(0) // No other test should meet a CRD whose webhook may go.
}
