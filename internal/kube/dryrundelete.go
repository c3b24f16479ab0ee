package kube

import (
	"context"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DryRunDelete asks whether the server would let an object be deleted. Unlike client-go it puts
// the dry run into the URL, where a proxy or an audit log can tell it from a real deletion.
func (r *Resource) DryRunDelete(ctx context.Context, namespace, name string) error {
	prefix := path.Join("/apis", r.gvr.Group)
	if r.gvr.Group == "" {
		prefix = "/api"
	}
	// An aggregated server may read the options from the body alone, as client-go sends them.
	const options = `{"kind":"DeleteOptions","apiVersion":"meta.k8s.io/v1","dryRun":["` + metav1.DryRunAll + `"]}`
	return r.client.Typed.RESTClient().Delete().AbsPath(prefix, r.gvr.Version).NamespaceIfScoped(namespace, r.Namespaced).
		Resource(r.gvr.Resource).Name(name).Param("dryRun", metav1.DryRunAll).
		SetHeader("Content-Type", "application/json").Body([]byte(options)).Do(ctx).Error()
}
