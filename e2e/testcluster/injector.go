package testcluster

import (
	"context"
	"encoding/base64"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const injectorImage = "cainjector"

var (
	crdResource        = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
	apiServiceResource = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}
)

// startInjector stands in for cert-manager's CA injector.
func (s *simulation) startInjector(ctx context.Context) {
	s.injectInto(ctx, crdResource, s.crds)
	for _, resource := range []schema.GroupVersionResource{
		admissionregistrationv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations"),
		admissionregistrationv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations"),
		apiServiceResource,
	} {
		objects := newMirror[*metav1.PartialObjectMetadata](s.metadata.Resource(resource).Watch)
		s.injectInto(ctx, resource, objects)
		s.routines.Go(func() { objects.run(ctx) })
	}
}

func (s *simulation) injectInto(ctx context.Context, resource schema.GroupVersionResource, objects *mirror[*metav1.PartialObjectMetadata]) {
	reconciler := newReconciler(objects)
	s.pods.onChange(func(pod *corev1.Pod) {
		if isReadyWithImage(pod, injectorImage) {
			reconciler.revisitAll()
		}
	})
	reconciler.start(ctx, s, 1, func(ctx context.Context, object *metav1.PartialObjectMetadata) error {
		wantsCA := metav1.HasAnnotation(object.ObjectMeta, "cert-manager.io/inject-ca-from") ||
			metav1.HasAnnotation(object.ObjectMeta, "cert-manager.io/inject-ca-from-secret")
		if !wantsCA || !s.isRunning(injectorImage) {
			return nil
		}
		return s.injectCA(ctx, resource, object.Name)
	})
}

func (s *simulation) injectCA(ctx context.Context, resource schema.GroupVersionResource, name string) error {
	object, err := s.dynamic.Resource(resource).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	bundle := base64.StdEncoding.EncodeToString(s.cluster.CABundle())
	changed := false
	for _, holder := range caBundleHolders(resource, object) {
		changed = changed || holder["caBundle"] != bundle
		holder["caBundle"] = bundle
	}
	if changed {
		_, err = s.dynamic.Resource(resource).Update(ctx, object, metav1.UpdateOptions{FieldManager: "cert-manager-cainjector"})
	}
	return err
}

// caBundleHolders returns the parts of the object that take a caBundle field.
func caBundleHolders(resource schema.GroupVersionResource, object *unstructured.Unstructured) (holders []map[string]any) {
	add := func(parent any, path ...string) {
		fields, _ := parent.(map[string]any)
		value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
		if holder, ok := value.(map[string]any); ok {
			holders = append(holders, holder)
		}
	}
	switch resource {
	case crdResource:
		add(object.Object, "spec", "conversion", "webhook", "clientConfig")
	case apiServiceResource:
		add(object.Object, "spec")
	default:
		webhooks, _ := object.Object["webhooks"].([]any)
		for _, webhook := range webhooks {
			add(webhook, "clientConfig")
		}
	}
	return holders
}
