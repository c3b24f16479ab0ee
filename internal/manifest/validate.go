package manifest

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// validate rejects an object that cannot be addressed in the API, or whose labels or annotations are not strings.
// All other validation is left to the server.
func (o *Object) validate() error {
	for _, field := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"} {
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(field, ".")...)
		if _, isText := value.(string); value != nil && !isText {
			return o.Locate(field).Errorf("%s must be text, found %s; put it in quotes", field, describeType(value))
		}
	}
	version, versionErr := schema.ParseGroupVersion(o.GetAPIVersion())
	switch {
	case o.GetKind() == "":
		return o.Position.Errorf("this document has no kind")
	case o.GetAPIVersion() == "":
		return o.Position.Errorf("this %s has no apiVersion", o.GetKind())
	case versionErr != nil || version.Version == "":
		return o.Locate("apiVersion").Errorf("apiVersion %q is not VERSION or GROUP/VERSION", o.GetAPIVersion())
	case version.Group == "kustomize.config.k8s.io":
		return o.Position.Errorf("this is a kustomize file, not a manifest; name its folder with `kustomize:` or `apply -k`")
	case o.GetName() == "" && o.GetGenerateName() != "":
		return o.Locate("metadata.generateName").Errorf("this %s has generateName, so each run would make another; give it metadata.name", o.GetKind())
	case o.GetName() == "":
		return o.Position.Errorf("this %s has no metadata.name", o.GetKind())
	case len(content.IsPathSegmentName(o.GetName())) > 0:
		return o.Locate("metadata.name").Errorf("the name %q %s", o.GetName(), content.IsPathSegmentName(o.GetName())[0])
	case o.GetNamespace() != "" && !IsClusterScoped(o.GroupKind()) && len(validation.IsDNS1123Label(o.GetNamespace())) > 0:
		return o.Locate("metadata.namespace").Errorf("%q is not a valid namespace name", o.GetNamespace())
	}
	// apimachinery reads labels or annotations with one non-string value as empty, which would lose every entry.
	for _, field := range []string{"labels", "annotations"} {
		entries := Map(o.Object, "metadata", field)
		if value := Map(o.Object, "metadata")[field]; value != nil && entries == nil {
			return o.Locate("metadata."+field).Errorf("%s: metadata.%s must be a mapping, found %s", o.ID(), field, describeType(value))
		}
		for key, value := range entries {
			if _, isText := value.(string); value != nil && !isText {
				path := fmt.Sprintf("metadata.%s[%s]", field, key)
				return o.Locate(path).Errorf("%s: %s must be text, found %s; put it in quotes", o.ID(), path, describeType(value))
			}
		}
	}
	return nil
}

// describeType names the type of a decoded value for an error message.
func describeType(value any) string {
	switch value.(type) {
	case nil:
		return "nothing"
	case string:
		return "text"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	case map[string]any:
		return "a mapping"
	default:
		return "a number"
	}
}
