package clustertest

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// Each manifest is one line, so that a test can tell which line an error must name: document n is on line 2n-1.
// The arguments are YAML in flow style. A metadata argument is a name, with any further fields after it,
// as in "web, namespace: other". An argument named spec or more adds fields, and may be empty.

// Object is a manifest of any kind. The argument rest has its fields other than the type and metadata.
func Object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, metadata, rest)
}

func Namespace(metadata string) string { return Object("v1", "Namespace", metadata, "") }

func ConfigMap(metadata, data string) string {
	return Object("v1", "ConfigMap", metadata, "data: {"+data+"}")
}

func ServiceAccount(metadata string) string { return Object("v1", "ServiceAccount", metadata, "") }

// PodSpec is the spec of a pod with one container, named main.
func PodSpec(image, more string) string {
	return fmt.Sprintf("{containers: [{name: main, image: %q}], %s}", image, more)
}

func Pod(metadata, image, spec string) string {
	return Object("v1", "Pod", metadata, "spec: "+PodSpec(image, spec))
}

// Workload is a Deployment, DaemonSet or StatefulSet whose pods have the label app: NAME.
func Workload(kind, metadata, image, podFields, spec string) string {
	name, _, _ := strings.Cut(metadata, ",")
	return Object("apps/v1", kind, metadata,
		fmt.Sprintf("spec: {selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: %s}, %s}", name, PodSpec(image, podFields), spec))
}

func Deployment(metadata, image string) string {
	return Workload("Deployment", metadata, image, "", "")
}

// CNI is a DaemonSet that the simulated nodes take for a network plugin.
func CNI(metadata, image string) string {
	return strings.Replace(Workload("DaemonSet", metadata, image,
		"hostNetwork: true, tolerations: [{operator: Exists}], volumes: [{name: cni, hostPath: {path: /etc/cni/net.d}}]", ""),
		"name: main,", "name: main, volumeMounts: [{name: cni, mountPath: /etc/cni/net.d}],", 1)
}

// Job is a Job that fails with its first failed pod.
func Job(metadata, image, spec string) string {
	return Object("batch/v1", "Job", metadata, fmt.Sprintf("spec: {backoffLimit: 0, template: {spec: %s}, %s}", PodSpec(image, "restartPolicy: Never"), spec))
}

// Service selects the pods of the workload named app, on port 443.
func Service(metadata, app, spec string) string {
	return Object("v1", "Service", metadata, fmt.Sprintf("spec: {selector: {app: %s}, ports: [{port: 443, targetPort: 8443}], %s}", app, spec))
}

// Claim is a PersistentVolumeClaim of 1Gi.
func Claim(metadata, spec string) string {
	return Object("v1", "PersistentVolumeClaim", metadata, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, "+spec+"}")
}

const RBACV1 = "rbac.authorization.k8s.io/v1"

// Role is a Role or a ClusterRole, as kind says.
func Role(kind, metadata string, rules ...string) string {
	return Object(RBACV1, kind, metadata, "rules: ["+strings.Join(rules, ", ")+"]")
}

// Rule is one rule of a Role. The core group is `""`.
func Rule(groups, resources, verbs string) string {
	return fmt.Sprintf("{apiGroups: [%s], resources: [%s], verbs: [%s]}", groups, resources, verbs)
}

// Binding binds a Role or ClusterRole to one subject, such as "kind: User, name: jane".
func Binding(roleKind, metadata, roleName, subject string) string {
	return Object(RBACV1, roleKind+"Binding", metadata,
		fmt.Sprintf("roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %s, name: %s}, subjects: [{%s}]", roleKind, roleName, subject))
}

// CRDVersion is one version of a CRD, with the given schemas for the fields of its spec.
func CRDVersion(name string, storage bool, fields string) string {
	return fmt.Sprintf("{name: %s, served: true, storage: %t, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: "+
		"{spec: {type: object, properties: {%s}}, status: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}", name, storage, fields)
}

const SizeField = "size: {type: integer}"

// CRD defines a kind in the group $N.test. By default it has the version v1, with SizeField.
func CRD(kind, plural, scope string, versions ...string) string {
	if len(versions) == 0 {
		versions = []string{CRDVersion("v1", true, SizeField)}
	}
	return Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+".$N.test",
		fmt.Sprintf("spec: {group: $N.test, scope: %s, names: {kind: %s, plural: %s}, versions: [%s]}", scope, kind, plural, strings.Join(versions, ", ")))
}

// WidgetCRD defines the kind of Widget.
var WidgetCRD = CRD("Widget", "widgets", "Namespaced")

func Widget(metadata, spec string) string {
	return Object("$N.test/v1", "Widget", metadata, "spec: {"+spec+"}")
}

// Webhook is a fail-closed configuration, served by the Service $N/hook, for resources of a group in namespace $N.
func Webhook(metadata, group, resources, caBundle string) string {
	return Object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", metadata, fmt.Sprintf(
		`webhooks: [{name: check.$N.test, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Fail, `+
			`namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $N}}, `+
			`rules: [{apiGroups: [%q], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [%s], scope: Namespaced}], `+
			`clientConfig: {caBundle: %q, service: {namespace: $N, name: hook}}}]`, group, resources, caBundle))
}

// WebhookBackend is the Deployment and Service that serve Webhook. Its image is $N-hook.
var WebhookBackend = []string{Deployment("hook", "$N-hook"), Service("hook", "hook", "")}

// CABundle returns the caBundle with which a Webhook trusts its backend.
func (e *Env) CABundle() string { return base64.StdEncoding.EncodeToString(e.Cluster.CABundle()) }
