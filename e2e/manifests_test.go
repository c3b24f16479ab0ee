package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// Each manifest is one line, so that a test can tell which line an error must name: document n is on line 2n-1.

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, metadata, rest)
}

func namespace(metadata string) string { return object("v1", "Namespace", metadata, "") }

func configMap(metadata, data string) string {
	return object("v1", "ConfigMap", metadata, "data: {"+data+"}")
}

func serviceAccount(metadata string) string { return object("v1", "ServiceAccount", metadata, "") }

func podSpec(image, more string) string {
	return fmt.Sprintf("{containers: [{name: main, image: %q}], %s}", image, more)
}

func pod(metadata, image, spec string) string {
	return object("v1", "Pod", metadata, "spec: "+podSpec(image, spec))
}

func workload(kind, metadata, image, pod, spec string) string {
	name, _, _ := strings.Cut(metadata, ",")
	return object("apps/v1", kind, metadata,
		fmt.Sprintf("spec: {selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: %s}, %s}", name, podSpec(image, pod), spec))
}

func deployment(metadata, image string) string {
	return workload("Deployment", metadata, image, "", "")
}

func cni(metadata, image string) string {
	return strings.Replace(workload("DaemonSet", metadata, image,
		"hostNetwork: true, tolerations: [{operator: Exists}], volumes: [{name: cni, hostPath: {path: /etc/cni/net.d}}]", ""),
		"name: main,", "name: main, volumeMounts: [{name: cni, mountPath: /etc/cni/net.d}],", 1)
}

func job(metadata, image, spec string) string {
	return object("batch/v1", "Job", metadata, fmt.Sprintf("spec: {backoffLimit: 0, template: {spec: %s}, %s}", podSpec(image, "restartPolicy: Never"), spec))
}

func service(metadata, app, spec string) string {
	return object("v1", "Service", metadata, fmt.Sprintf("spec: {selector: {app: %s}, ports: [{port: 443, targetPort: 8443}], %s}", app, spec))
}

func claim(metadata, spec string) string {
	return object("v1", "PersistentVolumeClaim", metadata, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, "+spec+"}")
}

const rbacV1 = "rbac.authorization.k8s.io/v1"

func role(kind, metadata string, rules ...string) string {
	return object(rbacV1, kind, metadata, "rules: ["+strings.Join(rules, ", ")+"]")
}

func rule(groups, resources, verbs string) string {
	return fmt.Sprintf("{apiGroups: [%s], resources: [%s], verbs: [%s]}", groups, resources, verbs)
}

func binding(roleKind, metadata, roleName, subject string) string {
	return object(rbacV1, roleKind+"Binding", metadata,
		fmt.Sprintf("roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %s, name: %s}, subjects: [{%s}]", roleKind, roleName, subject))
}

func crdVersion(name string, storage bool, fields string) string {
	return fmt.Sprintf("{name: %s, served: true, storage: %t, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: "+
		"{spec: {type: object, properties: {%s}}, status: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}", name, storage, fields)
}

const sizeField = "size: {type: integer}"

// crd defines a kind in the group $N.test.
func crd(kind, plural, scope string, versions ...string) string {
	if len(versions) == 0 {
		versions = []string{crdVersion("v1", true, sizeField)}
	}
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+".$N.test",
		fmt.Sprintf("spec: {group: $N.test, scope: %s, names: {kind: %s, plural: %s}, versions: [%s]}", scope, kind, plural, strings.Join(versions, ", ")))
}

var (
	widgetCRD    = crd("Widget", "widgets", "Namespaced")
	theWidgetCRD = inCluster(crds, "widgets.$N.test")
)

func widget(metadata, spec string) string {
	return object("$N.test/v1", "Widget", metadata, "spec: {"+spec+"}")
}

// webhook is a fail-closed configuration, served by the Service $N/hook, for resources of a group in namespace $N.
func webhook(metadata, group, resources, caBundle string) string {
	return object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", metadata, fmt.Sprintf(
		`webhooks: [{name: check.$N.test, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Fail, `+
			`namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $N}}, `+
			`rules: [{apiGroups: [%q], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [%s], scope: Namespaced}], `+
			`clientConfig: {caBundle: %q, service: {namespace: $N, name: hook}}}]`, group, resources, caBundle))
}

// hookBackend is what serves webhook. Its image is $N-hook.
var hookBackend = []string{deployment("hook", "$N-hook"), service("hook", "hook", "")}

func (e *env) caBundle() string { return base64.StdEncoding.EncodeToString(e.cluster.CABundle()) }
