package kube

import (
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/manifest"
)

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// newCRDClient returns a client that uses protobuf, because a large schema in JSON costs the client and the server many times more.
func newCRDClient(config *rest.Config, client *http.Client) (crdclient.CustomResourceDefinitionsGetter, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	return crdclient.NewForConfigAndClient(config, client)
}

// withoutSchemas converts a CRD to unstructured form, without its schemas: they are large, and no wait reads them.
func withoutSchemas(crd *apiextensionsv1.CustomResourceDefinition) *unstructured.Unstructured {
	for i := range crd.Spec.Versions {
		crd.Spec.Versions[i].Schema = nil
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(crd) // Every API type converts.
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(manifest.CRD.WithVersion(crdResource.Version))
	return object
}
