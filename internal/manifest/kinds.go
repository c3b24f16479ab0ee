package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

const (
	admissionGroup   = "admissionregistration.k8s.io"
	rbacGroup        = "rbac.authorization.k8s.io"
	certManagerGroup = "cert-manager.io"
	monitoringGroup  = "monitoring.coreos.com"
)

// The kinds that ordering, readiness or removal treat specially.
var (
	Namespace             = schema.GroupKind{Kind: "Namespace"}
	ServiceAccount        = schema.GroupKind{Kind: "ServiceAccount"}
	ConfigMap             = schema.GroupKind{Kind: "ConfigMap"}
	Secret                = schema.GroupKind{Kind: "Secret"}
	Service               = schema.GroupKind{Kind: "Service"}
	Claim                 = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Volume                = schema.GroupKind{Kind: "PersistentVolume"}
	ResourceQuota         = schema.GroupKind{Kind: "ResourceQuota"}
	LimitRange            = schema.GroupKind{Kind: "LimitRange"}
	Node                  = schema.GroupKind{Kind: "Node"}
	Pod                   = schema.GroupKind{Kind: "Pod"}
	ReplicationController = schema.GroupKind{Kind: "ReplicationController"}
	Deployment            = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	ReplicaSet            = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	StatefulSet           = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSet             = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	Job                   = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJob               = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	Role                  = schema.GroupKind{Group: rbacGroup, Kind: "Role"}
	ClusterRole           = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRole"}
	RoleBinding           = schema.GroupKind{Group: rbacGroup, Kind: "RoleBinding"}
	ClusterRoleBinding    = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRoleBinding"}
	MutatingWebhooks      = schema.GroupKind{Group: admissionGroup, Kind: "MutatingWebhookConfiguration"}
	ValidatingWebhooks    = schema.GroupKind{Group: admissionGroup, Kind: "ValidatingWebhookConfiguration"}
	CRD                   = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	APIService            = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	PriorityClass         = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	RuntimeClass          = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
	StorageClass          = schema.GroupKind{Group: "storage.k8s.io", Kind: "StorageClass"}
	Ingress               = schema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	NetworkPolicy         = schema.GroupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"}
	IngressClass          = schema.GroupKind{Group: "networking.k8s.io", Kind: "IngressClass"}
	Issuer                = schema.GroupKind{Group: certManagerGroup, Kind: "Issuer"}
	ClusterIssuer         = schema.GroupKind{Group: certManagerGroup, Kind: "ClusterIssuer"}
	Certificate           = schema.GroupKind{Group: certManagerGroup, Kind: "Certificate"}
	Prometheus            = schema.GroupKind{Group: monitoringGroup, Kind: "Prometheus"}
	PrometheusAgent       = schema.GroupKind{Group: monitoringGroup, Kind: "PrometheusAgent"}
	Alertmanager          = schema.GroupKind{Group: monitoringGroup, Kind: "Alertmanager"}
	ThanosRuler           = schema.GroupKind{Group: monitoringGroup, Kind: "ThanosRuler"}
)

var clusterScopedKinds = []string{
	"APIService", "CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
	"ClusterTrustBundle", "CustomResourceDefinition", "DeviceClass", "DeviceTaintRule", "FlowSchema", "IPAddress",
	"IngressClass", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
	"Namespace", "Node", "PersistentVolume", "PriorityClass", "PriorityLevelConfiguration", "ResourceSlice",
	"RuntimeClass", "ServiceCIDR", "StorageClass", "StorageVersionMigration", "ValidatingAdmissionPolicy",
	"ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "VolumeAttachment", "VolumeAttributesClass",
}

// IsBuiltIn reports whether Kubernetes itself serves the kind's group.
func IsBuiltIn(kind schema.GroupKind) bool {
	return scheme.Scheme.IsGroupRegistered(kind.Group) || kind == CRD || kind == APIService
}

// IsClusterScoped reports whether the kind is a built-in one that has no namespace. It asks no server, so it is
// false for every custom kind.
func IsClusterScoped(kind schema.GroupKind) bool {
	return IsBuiltIn(kind) && slices.Contains(clusterScopedKinds, kind.Kind)
}

// IsWebhookConfiguration reports whether the kind registers admission webhooks.
func IsWebhookConfiguration(kind schema.GroupKind) bool {
	return kind == MutatingWebhooks || kind == ValidatingWebhooks
}

// IsSystemNamespace reports whether the API server creates the namespace by itself.
func IsSystemNamespace(name string) bool {
	return slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, name)
}

// DefinedKind returns the kind that a CRD defines.
func DefinedKind(crd map[string]any) schema.GroupKind {
	return schema.GroupKind{Group: Text(crd, "spec", "group"), Kind: Text(crd, "spec", "names", "kind")}
}

// ServedVersions lists the versions that a CRD serves.
func ServedVersions(crd map[string]any) []string {
	var served []string
	for _, version := range Maps(crd, "spec", "versions") {
		if version["served"] == true {
			served = append(served, Text(version, "name"))
		}
	}
	return served
}
