package clustertest

import (
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RecordAdmissions has the webhook behind the Service $N/hook admit everything. The result reports whether it was shown an object.
func (e *Env) RecordAdmissions() (admitted func(resource, name string) bool) {
	var seen sync.Map
	e.Cluster.Webhook(e.Name, "hook").Review(func(request *admissionv1.AdmissionRequest) error {
		seen.Store([2]string{request.Resource.Resource, request.Name}, true)
		return nil
	})
	return func(resource, name string) bool {
		_, ok := seen.Load([2]string{resource, e.Expand(name)})
		return ok
	}
}

// InjectCA fills in the caBundle of the Webhook named $N, as a CA injector does.
func (e *Env) InjectCA() {
	e.T.Helper()
	configurations := e.Typed.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	configuration, err := configurations.Get(e.T.Context(), e.Name, metav1.GetOptions{})
	Must(e.T, err)
	configuration.Webhooks[0].ClientConfig.CABundle = e.Cluster.CABundle()
	_, err = configurations.Update(e.T.Context(), configuration, metav1.UpdateOptions{FieldManager: "injector"})
	Must(e.T, err)
}
