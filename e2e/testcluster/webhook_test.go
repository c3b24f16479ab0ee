package testcluster

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

func TestWebhookAnswersOnceItsPodAndCAAreThere(t *testing.T) {
	needCluster(t)
	t.Parallel()
	namespace := newNamespace(t)
	release := cluster.HoldImage("policy")
	createBackend(t, namespace, "policy", "example.com/team/policy:1")
	configurations := admin.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	configuration := guardSecrets(namespace, registrationv1.WebhookClientConfig{Service: &registrationv1.ServiceReference{Namespace: namespace, Name: "policy"}})
	configuration.Annotations = map[string]string{"cert-manager.io/inject-ca-from": "a/b"}
	create(t, configurations, configuration)
	write := func() error { return trySecret(t, namespace) }
	failsWith := func(part string) func() bool {
		return func() bool { err := write(); return err != nil && strings.Contains(err.Error(), part) }
	}
	webhook := cluster.Webhook(namespace, "policy")

	awaitPod(t, namespace, "policy", "ContainerCreating")
	eventually(t, "a Service with no endpoint refuses", failsWith("connection refused"))
	release()
	eventually(t, "the certificate is not trusted", failsWith("unknown authority"))

	create(t, admin.CoreV1().Pods(namespace), newPod("injector", "cert-manager-cainjector:1"))
	eventually(t, "the write is admitted", func() bool { return write() == nil })
	injected, err := configurations.Get(t.Context(), namespace, metav1.GetOptions{})
	check(t, err)
	if !bytes.Equal(injected.Webhooks[0].ClientConfig.CABundle, cluster.CABundle()) {
		t.Error("the injected CA is not the cluster's")
	}

	refused := webhook.Refused()
	webhook.Refuse(true)
	wantError(t, write(), "connection refused")
	webhook.Refuse(false)
	webhook.Review(func(r *admissionv1.AdmissionRequest) error { return errors.New("no " + r.Name) })
	wantError(t, write(), "denied the request: no guarded")
	if webhook.Refused() != refused+1 || webhook.Calls() != 2 {
		t.Errorf("got %d new refusals and %d calls, want 1 and 2", webhook.Refused()-refused, webhook.Calls())
	}
}

func TestWebhookAtALoopbackURLIsReached(t *testing.T) {
	needCluster(t)
	t.Parallel()
	namespace := newNamespace(t)
	webhook := &Webhook{review: func(*admissionv1.AdmissionRequest) error { return errors.New("judged by URL") }}
	server := httptest.NewUnstartedServer(http.HandlerFunc(webhook.serve))
	var err error
	server.TLS, err = cluster.ca.serverTLS(loopback)
	check(t, err)
	server.StartTLS()
	defer server.Close()

	create(t, admin.AdmissionregistrationV1().ValidatingWebhookConfigurations(),
		guardSecrets(namespace, registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: cluster.CABundle()}))
	eventually(t, "the webhook is in force", func() bool { return trySecret(t, namespace) != nil })
	wantError(t, trySecret(t, namespace), "judged by URL")
}

func guardSecrets(namespace string, backend registrationv1.WebhookClientConfig) *registrationv1.ValidatingWebhookConfiguration {
	return &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: named(namespace),
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:                    "policy.example.com",
			ClientConfig:            backend,
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
			}},
		}},
	}
}

func trySecret(t *testing.T, namespace string) error {
	_, err := admin.CoreV1().Secrets(namespace).Create(t.Context(), &corev1.Secret{ObjectMeta: named("guarded")},
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func TestStandInConvertsObjects(t *testing.T) {
	needCluster(t)
	t.Parallel()
	namespace := newNamespace(t)
	createBackend(t, namespace, "converter", "converter:1")
	v1 := schema.GroupVersionResource{Group: namespace + ".example.com", Version: "v1", Resource: "gears"}
	crd := newCRD(v1, "Gear")
	next := crd.Spec.Versions[0]
	next.Name, next.Storage = "v2", false
	crd.Spec.Versions = append(crd.Spec.Versions, next)
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{ConversionReviewVersions: []string{"v1"}, ClientConfig: &apiextensionsv1.WebhookClientConfig{
			Service: &apiextensionsv1.ServiceReference{Namespace: namespace, Name: "converter"}, CABundle: cluster.CABundle(),
		}},
	}
	createCRD(t, crd)
	applyObject(t, v1, "Gear", namespace, nil)

	v2 := v1.GroupResource().WithVersion("v2")
	eventually(t, "the object is served as v2", func() bool {
		gear, err := dynamic.NewForConfigOrDie(cluster.Config).Resource(v2).Namespace(namespace).Get(t.Context(), "main", metav1.GetOptions{})
		return err == nil && gear.GetAPIVersion() == v2.GroupVersion().String()
	})
	if cluster.Webhook(namespace, "converter").Calls() == 0 {
		t.Error("the webhook was not called")
	}
}

func TestAPIServiceTurnsAvailable(t *testing.T) {
	needCluster(t)
	t.Parallel()
	namespace := newNamespace(t)
	group := namespace + ".example.com"
	cluster.ServeService(namespace, "api", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/apis/"+group+"/v1" {
			http.NotFound(w, r)
			return
		}
		writeJSON(w, http.StatusOK, metav1.APIResourceList{GroupVersion: group + "/v1", APIResources: []metav1.APIResource{{Name: "dials", Kind: "Dial"}}})
	}))
	createBackend(t, namespace, "api", "api:1")
	services := dynamic.NewForConfigOrDie(cluster.Config).Resource(apiServiceResource)
	_, err := services.Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": map[string]any{"name": "v1." + group},
		"spec": map[string]any{
			"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100, "caBundle": cluster.CABundle(),
			"service": map[string]any{"namespace": namespace, "name": "api"},
		},
	}}, metav1.CreateOptions{})
	check(t, err)

	awaitCondition(t, services, "v1."+group, "Available", 0)
	eventually(t, "the API server forwards to the handler", func() bool {
		list, err := admin.Discovery().ServerResourcesForGroupVersion(group + "/v1")
		return err == nil && len(list.APIResources) == 1
	})
}
