package testcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

const (
	certManagerImage        = "cert-manager-controller"
	prometheusOperatorImage = "prometheus-operator"
)

// operator stands in for the controller of one custom resource.
type operator struct {
	resource schema.GroupVersionResource
	// image is part of the image of the pod that has to be ready.
	image string
	// conditions are all set to True.
	conditions []metav1.Condition
	// work, if set, does the rest, and returns further fields of the status.
	work func(context.Context, *unstructured.Unstructured) (map[string]any, error)
}

func (s *simulation) startOperators(ctx context.Context) {
	certManager := schema.GroupVersion{Group: "cert-manager.io", Version: "v1"}
	monitoring := schema.GroupVersion{Group: "monitoring.coreos.com", Version: "v1"}
	ready := []metav1.Condition{{Type: "Ready", Reason: "IsReady"}}
	issued := []metav1.Condition{{Type: "Ready", Reason: "Ready", Message: "Certificate is up to date and has not expired"}}
	available := []metav1.Condition{{Type: "Available"}, {Type: "Reconciled"}}
	for _, o := range []operator{
		{certManager.WithResource("issuers"), certManagerImage, ready, nil},
		{certManager.WithResource("clusterissuers"), certManagerImage, ready, nil},
		{certManager.WithResource("certificates"), certManagerImage, issued, s.issueCertificate},
		{monitoring.WithResource("prometheuses"), prometheusOperatorImage, available, countReplicas},
		{monitoring.WithResource("alertmanagers"), prometheusOperatorImage, available, countReplicas},
	} {
		s.startOperator(ctx, o)
	}
}

func (s *simulation) startOperator(ctx context.Context, o operator) {
	objects := newMirror[*unstructured.Unstructured](s.dynamic.Resource(o.resource).Watch)
	reconciler := newReconciler(objects)
	s.pods.onChange(func(pod *corev1.Pod) {
		if isReadyWithImage(pod, o.image) {
			reconciler.revisitAll()
		}
	})
	reconciler.start(ctx, s, 1, func(ctx context.Context, object *unstructured.Unstructured) error {
		if object.GetDeletionTimestamp() != nil || !s.isRunning(o.image) {
			return nil
		}
		return s.operate(ctx, o, object)
	})

	// The resource is watched only while its CRD exists, so an idle cluster
	// sees no requests. One goroutine calls the listener, so it needs no lock.
	crd := cache.ObjectName{Name: o.resource.GroupResource().String()}
	var stopWatching func()
	s.crds.onChange(func(*metav1.PartialObjectMetadata) {
		switch _, defined := s.crds.get(crd); {
		case defined && stopWatching == nil:
			watchCtx, cancel := context.WithCancel(ctx)
			stopWatching = cancel
			s.routines.Go(func() { objects.run(watchCtx) })
		case !defined && stopWatching != nil:
			stopWatching()
			stopWatching = nil
		}
	})
}

func (s *simulation) operate(ctx context.Context, o operator, object *unstructured.Unstructured) error {
	var live struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &live); err != nil {
		return err
	}
	conditions, changed := slices.Clone(live.Status.Conditions), false
	for _, condition := range o.conditions {
		condition.Status, condition.ObservedGeneration = metav1.ConditionTrue, object.GetGeneration()
		changed = meta.SetStatusCondition(&conditions, condition) || changed
	}
	if !changed {
		return nil
	}

	status := map[string]any{}
	if o.work != nil {
		var err error
		if status, err = o.work(ctx, object); err != nil {
			return err
		}
	}
	status["conditions"] = conditions
	patch, err := json.Marshal(map[string]any{"status": status})
	if err != nil {
		return err
	}
	_, err = s.dynamic.Resource(o.resource).Namespace(object.GetNamespace()).
		Patch(ctx, object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: o.image}, "status")
	return err
}

func (s *simulation) issueCertificate(ctx context.Context, certificate *unstructured.Unstructured) (map[string]any, error) {
	secretName, _, _ := unstructured.NestedString(certificate.Object, "spec", "secretName")
	hosts, _, _ := unstructured.NestedStringSlice(certificate.Object, "spec", "dnsNames")
	pair, err := s.cluster.ca.issueServer(hosts...)
	if err != nil {
		return nil, err
	}
	_, err = s.client.CoreV1().Secrets(certificate.GetNamespace()).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: secretName, Annotations: map[string]string{"cert-manager.io/certificate-name": certificate.GetName()}},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: pair.certPEM, corev1.TLSPrivateKeyKey: pair.keyPEM, "ca.crt": s.cluster.CABundle()},
	}, metav1.CreateOptions{FieldManager: certManagerImage})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, fmt.Errorf("create the Secret of a Certificate: %w", err)
	}
	return map[string]any{"revision": 1}, nil
}

func countReplicas(_ context.Context, object *unstructured.Unstructured) (map[string]any, error) {
	replicas, set, err := unstructured.NestedInt64(object.Object, "spec", "replicas")
	if !set {
		replicas = 1
	}
	return map[string]any{
		"paused": false, "replicas": replicas, "updatedReplicas": replicas, "availableReplicas": replicas, "unavailableReplicas": 0,
	}, err
}
