package kube

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/restmapper"
)

// apiOf makes a result of discovery from lines such as "apps/v1 Deployment StatefulSet".
func apiOf(lines ...string) *API {
	api := &API{}
	for _, line := range lines {
		words := strings.Fields(line)
		version := schema.FromAPIVersionAndKind(words[0], "")
		var resources []metav1.APIResource
		for _, kind := range words[1:] {
			resources = append(resources, metav1.APIResource{Name: strings.ToLower(kind) + "s", Kind: kind})
		}
		api.groups = append(api.groups, &restmapper.APIGroupResources{
			Group:              metav1.APIGroup{Name: version.Group, Versions: []metav1.GroupVersionForDiscovery{{Version: version.Version}}},
			VersionedResources: map[string][]metav1.APIResource{version.Version: resources},
		})
	}
	api.mapper = restmapper.NewDiscoveryRESTMapper(api.groups)
	return api
}

func TestOnlyAKindThatNoCRDCanSupplyIsNeverServed(t *testing.T) {
	settled := apiOf("v1 ConfigMap", "apps/v1 StatefulSet", "policy/v1 PodDisruptionBudget", "networking.k8s.io/v1 Ingress",
		"storage.k8s.io/v1 StorageClass", "storage.k8s.io/v1alpha9 Gizmo", "apiextensions.k8s.io/v1 CustomResourceDefinition", "example.com/v1 Widget", "batch/v1")
	for input, want := range map[string]bool{
		"v1 Configmap":                                          true,
		"v1 Deployment":                                         true,
		"apps Deployment":                                       true,
		"app/v1 Deployment":                                     true,
		"policy/v1beta1 PodDisruptionBudget":                    true,
		"policy/v1beta1 PodSecurityPolicy":                      true,
		"extensions/v1beta1 Ingress":                            true,
		"networking.k8s.io/v1beta1 Ingress":                     true,
		"networking.k8s.io/v2 Ingress":                          true,
		"networking.k8s.io/v1 Ingres":                           true,
		"apiextensions.k8s.io/v1beta1 CustomResourceDefinition": true,
		"apps/v1 Deployment":                                    false, // Discovery has left out what every cluster has.
		"apps/ Deployment":                                      false,
		"batch/v1beta1 CronJob":                                 false, // The group's discovery is stale.
		"networking.k8s.io/v1alpha1 Gizmo":                      false,
		"storage.k8s.io/v1alpha8 Gizmo":                         false,
		"gateway.networking.k8s.io/v1 Gateway":                  false,
		"example.com/v2 Widget":                                 false,
		"example.com/v1 Widgit":                                 false,
	} {
		apiVersion, kind, _ := strings.Cut(input, " ")
		_, err := settled.Resource(schema.FromAPIVersionAndKind(apiVersion, kind))
		if got := IsNeverServed(fmt.Errorf("wrapped: %w", err)); got != want || !IsNotServed(err) {
			t.Errorf("%s: got %t for %v, want %t", input, got, err, want)
		}
	}
	if _, err := settled.ResourceNamed("gadgets"); IsNeverServed(err) {
		t.Error("a name with no group may be that of any CRD")
	}
	if _, err := apiOf("v1 ConfigMap").Resource(schema.FromAPIVersionAndKind("policy/v1beta1", "PodDisruptionBudget")); IsNeverServed(err) {
		t.Error("a server that lists none of its named groups yet was believed")
	}
}
