package kube

import (
	"context"
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/manifest"
)

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// newCRDClient speaks protobuf: a large schema in JSON costs both ends many times more.
func newCRDClient(config *rest.Config, client *http.Client) (crdclient.CustomResourceDefinitionsGetter, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	return crdclient.NewForConfigAndClient(config, client)
}

func (c *Client) list(ctx context.Context, key watchKey, options metav1.ListOptions) (runtime.Object, error) {
	if key.resource == crdResource {
		return c.crds.CustomResourceDefinitions().List(ctx, options)
	}
	return c.dynamic.Resource(key.resource).Namespace(key.namespace).List(ctx, options)
}

func (c *Client) watch(ctx context.Context, key watchKey, options metav1.ListOptions) (watch.Interface, error) {
	if key.resource == crdResource {
		return c.streamingCRDs.CustomResourceDefinitions().Watch(ctx, options)
	}
	return c.streaming.Resource(key.resource).Namespace(key.namespace).Watch(ctx, options)
}

// withoutSchemas keeps what a wait reads of a CRD.
func withoutSchemas(crd *apiextensionsv1.CustomResourceDefinition) *unstructured.Unstructured {
	for i := range crd.Spec.Versions {
		crd.Spec.Versions[i].Schema = nil
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(crd) // Every API type converts.
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(manifest.CRD.WithVersion(crdResource.Version))
	return object
}
