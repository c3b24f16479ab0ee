package kube

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Columns returns the names of the columns that kubectl would print for an object. For a custom kind they are the CRD's
// printer columns, which this way takes neither the right to read CRDs nor the download of a schema.
func (r *Resource) Columns(ctx context.Context, namespace, name string) ([]string, error) {
	result := r.client.Typed.RESTClient().Get().AbsPath("/apis", r.gvr.Group, r.gvr.Version).
		NamespaceIfScoped(namespace, r.Namespaced).Resource(r.gvr.Resource).Name(name).
		Param("includeObject", string(metav1.IncludeNone)).SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io,application/json").Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw() // Its error is the one above.
	var table metav1.Table
	err := json.Unmarshal(body, &table)
	var names []string
	for _, column := range table.ColumnDefinitions {
		names = append(names, column.Name)
	}
	return names, err
}
