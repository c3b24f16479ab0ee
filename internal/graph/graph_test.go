package graph

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/bootstrap/internal/manifest"
)

func stack(t *testing.T, name string, documents ...string) *Stack {
	t.Helper()
	objects, err := manifest.Parse(name+".yml", []byte(strings.Join(documents, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	return &Stack{Name: name, Namespace: "default", Objects: objects}
}

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, metadata, rest)
}

func workload(kind, name, pod string) string {
	return object("apps/v1", kind, name, fmt.Sprintf("spec: {template: {metadata: {labels: {app: %s}}, spec: {%s}}}", name, pod))
}

func service(name string) string {
	return object("v1", "Service", name, "spec: {selector: {app: "+name+"}}")
}

func webhookConfiguration(name, resources, more string) string {
	return object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, fmt.Sprintf(
		`webhooks: [{rules: [{apiGroups: ["*"], operations: [CREATE], resources: [%s]}], clientConfig: {service: {namespace: default, name: %s}}, %s}]`, resources, name, more))
}

func crd(group, kind, scope string) string {
	plural := strings.ToLower(kind) + "s"
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural, fmt.Sprintf("spec: {group: %s, scope: %s, names: {kind: %s, plural: %s}}", group, scope, kind, plural))
}

var network = workload("DaemonSet", "net", "hostNetwork: true, volumes: [{name: v, hostPath: {path: /etc/cni/net.d/}}]")

// nodeName returns Kind/name for an ordinary object, and Kind/name@phase for a hook.
func nodeName(n *Node) string {
	name := strings.TrimSuffix(n.ID.Kind, "WebhookConfiguration") + "/" + n.ID.Name
	if n.Phase != "" {
		name += "@" + string(n.Phase)
	}
	return name
}

// edges builds the stacks, checks that no cycle is left, and describes the edges of each node and hook.
func edges(t *testing.T, stacks ...*Stack) map[string]string {
	t.Helper()
	g, err := Build(stacks, Discovery{NamespaceLabels: map[string]map[string]string{"default": {"team": "a"}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := (&builder{graph: g}).findCycle(); err != nil {
		t.Fatal(err)
	}
	nodes := g.Nodes()
	for _, a := range g.Addons {
		nodes = slices.Concat(nodes, a.PreHooks, a.PostHooks)
	}
	described := map[string]string{}
	for _, n := range nodes {
		var parts []string
		for _, edge := range n.Edges {
			parts = append(parts, strings.TrimSuffix(nodeName(edge.To)+":"+edge.Until.String(), ":written"))
		}
		slices.Sort(parts)
		described[nodeName(n)] = strings.Join(parts, " ")
	}
	return described
}

func TestInferredEdges(t *testing.T) {
	const throughHook = "Deployment/hook Mutating/hook:registered Service/hook:serving"
	backend := []string{workload("Deployment", "hook", ""), service("hook")}
	certificate := func(name, issuer string) string {
		return object("cert-manager.io/v1", "Certificate", name, fmt.Sprintf("spec: {secretName: %s, issuerRef: {name: %s}}", name, issuer))
	}
	for name, c := range map[string]struct {
		documents []string
		want      map[string]string
	}{
		"what pods mount": {
			[]string{object("v1", "Secret", "a", ""), object("v1", "Secret", "b", ""), object("v1", "ConfigMap", "c", ""), object("v1", "ConfigMap", "unused", ""),
				workload("Deployment", "web", "imagePullSecrets: [{name: a}], initContainers: [{env: [{valueFrom: {secretKeyRef: {name: b}}}]}], volumes: [{projected: {sources: [{configMap: {name: c}}]}}]")},
			map[string]string{"Deployment/web": "ConfigMap/c Secret/a Secret/b"},
		},
		"default classes": {
			[]string{object("scheduling.k8s.io/v1", "PriorityClass", "usual", "globalDefault: true"), workload("Deployment", "web", ""),
				object("storage.k8s.io/v1", "StorageClass", `disk, annotations: {storageclass.kubernetes.io/is-default-class: "true"}`, ""),
				object("v1", "PersistentVolumeClaim", "any", ""), object("v1", "PersistentVolumeClaim", "none", `spec: {storageClassName: ""}`)},
			map[string]string{"Deployment/web": "PriorityClass/usual", "PersistentVolumeClaim/any": "StorageClass/disk", "PersistentVolumeClaim/none": ""},
		},
		"only pods off the host's network wait for the CNI": {
			[]string{network, workload("Deployment", "web", ""), workload("DaemonSet", "agent", "hostNetwork: true"), service("web")},
			map[string]string{"Deployment/web": "DaemonSet/net:serving", "DaemonSet/agent": "", "Service/web": ""},
		},
		"a configuration that spares its backend is written at once": {
			append(backend, network, webhookConfiguration("hook", "configmaps", ""), object("v1", "ConfigMap", "a", "")),
			map[string]string{"Mutating/hook": "", "ConfigMap/a": throughHook},
		},
		"one that would lock its backend out comes after it and the CNI": {
			append(backend, network, webhookConfiguration("hook", "pods", ""), workload("Deployment", "web", "")),
			map[string]string{
				"Mutating/hook": "DaemonSet/net:ready Deployment/hook Service/hook:serving", "DaemonSet/net": "",
				"Deployment/hook": "DaemonSet/net:serving", "Deployment/web": "DaemonSet/net:serving " + throughHook,
			},
		},
		"one that fails open locks nothing out": {
			append(backend, webhookConfiguration("hook", "pods", "failurePolicy: Ignore")),
			map[string]string{"Mutating/hook": "", "Deployment/hook": ""},
		},
		"selectors narrow a webhook": {
			append(backend, webhookConfiguration("hook", "configmaps", "namespaceSelector: {matchLabels: {team: a}}, objectSelector: {matchLabels: {check: me}}"),
				object("v1", "ConfigMap", "a, labels: {check: me}", ""), object("v1", "ConfigMap", "b", ""), object("v1", "ConfigMap", "c, namespace: other, labels: {check: me}", "")),
			map[string]string{"ConfigMap/a": throughHook, "ConfigMap/b": "", "ConfigMap/c": ""},
		},
		"a subresource is not its resource": {
			append(backend, webhookConfiguration("hook", "pods/exec", ""), workload("Deployment", "web", "")),
			map[string]string{"Mutating/hook": "", "Deployment/web": ""},
		},
		"of two webhooks that match each other's backends, one edge is dropped": {
			append(backend, webhookConfiguration("hook", "pods", ""), webhookConfiguration("other", "pods", ""), workload("Deployment", "other", ""), service("other")),
			map[string]string{"Deployment/hook": "", "Deployment/other": throughHook},
		},
		"the Certificate of a backend and its issuers are exempt": {
			[]string{webhookConfiguration("hook", `"*"`, ""), service("hook"), workload("Deployment", "hook", "volumes: [{secret: {secretName: tls}}]"),
				certificate("tls", "ca"), object("cert-manager.io/v1", "Issuer", "ca", "spec: {ca: {secretName: root}}"),
				certificate("root", "self"), object("cert-manager.io/v1", "Issuer", "self", ""), certificate("other", "ca")},
			map[string]string{"Certificate/tls": "", "Issuer/ca": "", "Certificate/root": "", "Issuer/self": "", "Certificate/other": throughHook},
		},
	} {
		t.Run(name, func(t *testing.T) {
			reversed := slices.Clone(c.documents)
			slices.Reverse(reversed)
			for _, documents := range [][]string{c.documents, reversed} {
				got := edges(t, stack(t, "app", documents...))
				for node, want := range c.want {
					if edges, ok := got[node]; !ok || edges != want {
						t.Errorf("%s waits for %q, want %q", node, edges, want)
					}
				}
			}
		})
	}
}

func TestScopeComesFromTheKind(t *testing.T) {
	app := stack(t, "app", object("rbac.authorization.k8s.io/v1", "ClusterRole", "a, namespace: x", ""), object("v1", "Secret", "b", ""), object("a.test/v1", "Gizmo", "c, namespace: x", ""))
	app.Namespace, app.CreateNamespace = "web", true
	g, err := Build([]*Stack{app, stack(t, "crds", crd("a.test", "Gizmo", "Cluster"))}, Discovery{}, func(name string) bool { return name == "app" })
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, n := range g.Nodes() {
		ids = append(ids, n.ID.String())
	}
	if got := strings.Join(ids, ", "); got != "Namespace web, ClusterRole a, Gizmo c, Secret web/b" {
		t.Fatal(got)
	}
	if app.Objects[0].GetNamespace() != "x" {
		t.Fatal("Build changed its input")
	}
}

func TestObjectDefinedTwice(t *testing.T) {
	same := object("v1", "ConfigMap", "a", "data: {a: b}")
	if got := edges(t, stack(t, "one", same, same), stack(t, "two", object("v1", "ConfigMap", "a, namespace: default", "data: {a: b}"))); len(got) != 1 {
		t.Fatal(got)
	}
	_, err := Build([]*Stack{stack(t, "one", same), stack(t, "two", service("x"), object("v1", "ConfigMap", "a", ""))}, Discovery{}, nil)
	if want := "two.yml:3: ConfigMap default/a is also defined at one.yml:1, with different content"; err == nil || err.Error() != want {
		t.Fatal(err)
	}
}

func TestCycleIsPrinted(t *testing.T) {
	operator := stack(t, "operator", crd("a.test", "Gizmo", "Cluster"))
	operator.Needs = []string{"app"}
	_, err := Build([]*Stack{operator, stack(t, "app", object("a.test/v1", "Gizmo", "one", ""))}, Discovery{}, nil)
	want := "the order has a cycle:\n  addon app\n    waits for Gizmo one of addon app (part of it)\n" +
		"    waits for CustomResourceDefinition gizmos of addon operator (defines its kind)\n    waits for addon app (`needs` of addon operator)"
	if err == nil || err.Error() != want {
		t.Fatal(err)
	}
}
