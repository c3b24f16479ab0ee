package graph

import (
	"strings"
	"testing"
)

func TestReferenceEdges(t *testing.T) {
	const rbac = "rbac.authorization.k8s.io/v1"
	binding := func(name, subject string) string {
		return object(rbac, "RoleBinding", name, "roleRef: {kind: Role, name: r}, subjects: [{"+subject+"}]")
	}
	web, gizmos := workload("Deployment", "web", ""), crd("a.test", "Gizmo", "Cluster")
	for name, c := range map[string]struct {
		documents []string
		want      map[string]string
	}{
		"an object waits for its CRD and Namespace": {
			[]string{crd("a.test", "Gizmo", "Namespaced"), object("v1", "Namespace", "shop", ""), object("a.test/v1", "Gizmo", "a, namespace: shop", "")},
			map[string]string{"Gizmo/a": "CustomResourceDefinition/gizmos:established Namespace/shop"},
		},
		"an aggregated kind waits for its APIService, which waits for its backend": {
			[]string{
				object("apiregistration.k8s.io/v1", "APIService", "v1.a.test", "spec: {group: a.test, version: v1, service: {namespace: default, name: web}}"),
				web, service("web"), workload("Deployment", "unrelated", ""), object("a.test/v1", "Gizmo", "a", ""), object("a.test/v2", "Gizmo", "b", ""),
			},
			map[string]string{"APIService/v1.a.test": "Deployment/web Service/web", "Gizmo/a": "APIService/v1.a.test:established", "Gizmo/b": ""},
		},
		"a binding waits for the kind of role that it names": {
			[]string{
				object(rbac, "Role", "r", ""), object(rbac, "ClusterRole", "r", ""), binding("local", ""),
				object(rbac, "RoleBinding", "shared", "roleRef: {kind: ClusterRole, name: r}"),
			},
			map[string]string{"RoleBinding/local": "Role/r", "RoleBinding/shared": "ClusterRole/r"},
		},
		"pods wait for their ServiceAccount and the bindings that cover it": {
			[]string{
				workload("Deployment", "web", "serviceAccountName: app"), object("v1", "ServiceAccount", "app", ""),
				binding("account", "kind: ServiceAccount, name: app"), binding("group", "kind: Group, name: 'system:serviceaccounts:default'"),
				binding("elsewhere", "kind: ServiceAccount, name: app, namespace: other"),
			},
			map[string]string{"Deployment/web": "RoleBinding/account RoleBinding/group ServiceAccount/app"},
		},
		"an operator waits for the CRDs that its role names": {
			[]string{web, binding("b", "kind: ServiceAccount, name: default"), object(rbac, "Role", "r", "rules: [{apiGroups: [a.test]}]"), gizmos, crd("b.test", "Bolt", "Cluster")},
			map[string]string{"Deployment/web": "CustomResourceDefinition/gizmos:ready RoleBinding/b"},
		},
		"a token Secret waits for its ServiceAccount": {
			[]string{object("v1", "ServiceAccount", "app", ""), object("v1", "Secret", "token, annotations: {kubernetes.io/service-account.name: app}", "")},
			map[string]string{"Secret/token": "ServiceAccount/app"},
		},
		"quotas and limits come before what they count in their namespace": {
			[]string{
				object("v1", "ResourceQuota", "q", ""), object("v1", "LimitRange", "l", ""), object("v1", "ResourceQuota", "elsewhere, namespace: other", ""),
				web, service("web"), object("v1", "PersistentVolumeClaim", "data", ""),
			},
			map[string]string{"Deployment/web": "LimitRange/l ResourceQuota/q", "PersistentVolumeClaim/data": "LimitRange/l ResourceQuota/q", "Service/web": "ResourceQuota/q"},
		},
		"a named class replaces the default": {
			[]string{
				object("networking.k8s.io/v1", "IngressClass", `usual, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}`, ""),
				object("networking.k8s.io/v1", "IngressClass", "inner", ""),
				object("networking.k8s.io/v1", "Ingress", "a", ""), object("networking.k8s.io/v1", "Ingress", "b", "spec: {ingressClassName: inner}"),
			},
			map[string]string{"Ingress/a": "IngressClass/usual", "Ingress/b": "IngressClass/inner"},
		},
		"a custom object waits for its conversion webhook": {
			[]string{
				strings.Replace(gizmos, "spec: {", "spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {service: {namespace: default, name: web}}}}, ", 1),
				web, service("web"), object("a.test/v1", "Gizmo", "a", ""),
			},
			map[string]string{"CustomResourceDefinition/gizmos": "", "Gizmo/a": "CustomResourceDefinition/gizmos:established Deployment/web Service/web:serving"},
		},
	} {
		t.Run(name, func(t *testing.T) { checkEdges(t, c.want, stack(t, "app", c.documents...)) })
	}
}
