package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// secondNamespace is the suffix of the other namespace that a history may use.
const secondNamespace = "-b"

var kinds = map[string]schema.GroupVersionResource{
	"ConfigMap":                {Version: "v1", Resource: "configmaps"},
	"Secret":                   {Version: "v1", Resource: "secrets"},
	"Service":                  {Version: "v1", Resource: "services"},
	"ServiceAccount":           {Version: "v1", Resource: "serviceaccounts"},
	"PersistentVolumeClaim":    {Version: "v1", Resource: "persistentvolumeclaims"},
	"Pod":                      {Version: "v1", Resource: "pods"},
	"Namespace":                {Version: "v1", Resource: "namespaces"},
	"Deployment":               {Group: "apps", Version: "v1", Resource: "deployments"},
	"ReplicaSet":               {Group: "apps", Version: "v1", Resource: "replicasets"},
	"StatefulSet":              {Group: "apps", Version: "v1", Resource: "statefulsets"},
	"HorizontalPodAutoscaler":  {Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"},
	"CustomResourceDefinition": {Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
	"Widget":                   {Group: "history.test", Version: "v1", Resource: "widgets"},
}

func isClusterScoped(kind string) bool {
	return kind == "Namespace" || kind == "CustomResourceDefinition"
}

// snapshot is a history's objects at one moment. It is read from the cluster, and not from the record.
type snapshot map[id]*unstructured.Unstructured

func (s snapshot) ids() []id {
	return slices.SortedFunc(maps.Keys(s), func(a, b id) int { return cmp.Compare(a.String(), b.String()) })
}

// ofType picks the Secrets of one type.
func (s snapshot) ofType(name string) snapshot {
	s = maps.Clone(s)
	maps.DeleteFunc(s, func(_ id, o *unstructured.Unstructured) bool { return o.Object["type"] != name })
	return s
}

func idOf(o *unstructured.Unstructured) id { return id{o.GetKind(), o.GetNamespace(), o.GetName()} }

func (h *history) client(kind, namespace string) dynamic.ResourceInterface {
	return h.Dynamic.Resource(kinds[kind]).Namespace(namespace)
}

// get gives nil for an object that does not exist.
func (h *history) get(i id) *unstructured.Unstructured {
	o, err := h.client(i.Kind, i.Namespace).Get(h.T.Context(), i.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(h.T, err)
	return o
}

func (h *history) list(kind, namespace, selector string) snapshot {
	list, err := h.client(kind, namespace).List(h.T.Context(), metav1.ListOptions{LabelSelector: selector})
	must(h.T, err)
	found := snapshot{}
	for i := range list.Items {
		found[idOf(&list.Items[i])] = &list.Items[i]
	}
	return found
}

// records reads the record Secrets of the config, or of its twin.
func (h *history) records(stateNamespace string) snapshot {
	return h.list("Secret", stateNamespace, "bootstrap/name="+h.Name)
}

// snapshot lists every kind that a config of the history has had, in each namespace where it has had it.
func (h *history) snapshot() snapshot {
	places := map[id]bool{{Kind: "ConfigMap", Namespace: h.Name}: true, {Kind: "Secret", Namespace: h.Name}: true}
	for i, w := range h.known {
		if isClusterScoped(i.Kind) {
			places[i] = true
			continue
		}
		places[id{Kind: "Namespace", Name: i.Namespace}] = true
		places[id{Kind: i.Kind, Namespace: i.Namespace}] = true
		if w.ownsClaim {
			places[id{Kind: "PersistentVolumeClaim", Namespace: i.Namespace}] = true
			places[id{Kind: "ConfigMap", Namespace: i.Namespace}] = true
		}
	}
	if h.script.edits { // An addon with nothing but edits gets its namespace too.
		places[id{Kind: "Namespace", Name: h.Name}], places[id{Kind: "Namespace", Name: h.Name + secondNamespace}] = true, true
	}
	for i := range h.targets {
		places[id{Kind: i.Kind, Namespace: i.Namespace}] = true
	}
	all := snapshot{}
	for place := range places {
		if place.Name == "" {
			maps.Copy(all, h.list(place.Kind, place.Namespace, ""))
		} else if o := h.get(place); o != nil {
			all[place] = o
		}
	}
	// Controllers put these in every namespace. Journals, revisions and Helm releases have checks of their own.
	maps.DeleteFunc(all, func(i id, o *unstructured.Unstructured) bool {
		return i.Name == "kube-root-ca.crt" || i.Name == "default" || isBookkeeping(o)
	})
	if h.script.twinStateNamespace != "" {
		maps.Copy(all, h.records(h.script.twinStateNamespace))
		maps.Copy(all, h.parts(true))
	}
	return all
}

// madeUp are the paths that the cluster fills with values of its own, which differ from one cluster or moment to the next.
var madeUp = []string{
	"metadata.uid", "metadata.resourceVersion", "metadata.creationTimestamp", "metadata.generation", "metadata.namespace",
	"metadata.annotations.deployment.kubernetes.io/revision", "spec.clusterIP", "spec.clusterIPs",
}

// content is what an object says, without its status and its bookkeeping.
func content(o *unstructured.Unstructured) leaves {
	flat := leaves{}
	walkContent(o, func(path string, value any) {
		if !slices.Contains(madeUp, path) {
			flat[path] = toJSON(value)
		}
	}, func(string, []string) {})
	return flat
}

func walkContent(o *unstructured.Unstructured, leaf func(path string, value any), list func(path string, keys []string)) {
	body, metadata := maps.Clone(o.Object), maps.Clone(o.Object["metadata"].(fields))
	delete(body, "status")
	delete(metadata, "managedFields")
	body["metadata"] = metadata
	walk("", body, leaf, list)
}

// isProductMark reports whether a path is one of the annotations with which the product marks its objects.
func isProductMark(path string) bool {
	return strings.HasPrefix(path, "metadata.annotations.bootstrap/")
}

func isSameObject(a, b *unstructured.Unstructured) bool {
	return a != nil && b != nil && a.GetUID() == b.GetUID()
}
