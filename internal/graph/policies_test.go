package graph

import "testing"

func TestPoliciesBindingsAndParametersAreOrdered(t *testing.T) {
	for _, kind := range []string{"ValidatingAdmissionPolicy", "MutatingAdmissionPolicy"} {
		policy := object("admissionregistration.k8s.io/v1", kind, "p", `spec: {paramKind: {apiVersion: a.test/v1, kind: Limit}, `+
			`matchConstraints: {resourceRules: [{apiGroups: ["*"], operations: [CREATE], resources: ["*"]}]}}`)
		binding := func(reference string) string {
			return object("admissionregistration.k8s.io/v1", kind+"Binding", "b",
				`spec: {policyName: p, paramRef: {`+reference+`}, matchResources: {objectSelector: {matchExpressions: [{key: free, operator: DoesNotExist}]}}}`)
		}
		rest := []string{crd("a.test", "Limit", "Namespaced"), object("a.test/v1", "Limit", "used, labels: {a: b}", ""), object("a.test/v1", "Limit", "other, labels: {free: it}", ""),
			object("v1", "ConfigMap", "matched", ""), object("v1", "ConfigMap", "free, labels: {free: it}", "")}
		for _, reference := range []string{"name: used", "name: used, namespace: default", "selector: {matchLabels: {a: b}}"} {
			checkEdges(t, map[string]string{
				kind + "/p":                       "CustomResourceDefinition/limits:ready",
				kind + "Binding/b":                "Limit/used " + kind + "/p",
				"ConfigMap/matched":               "Limit/used:registered " + kind + "/p:registered " + kind + "Binding/b:registered",
				"ConfigMap/free":                  "",
				"Limit/used":                      "CustomResourceDefinition/limits:established",
				"CustomResourceDefinition/limits": "",
			}, stack(t, "policy", policy, binding(reference)), stack(t, "rest", rest...))
		}
		later := stack(t, "rest", rest...)
		later.Needs = []string{"policy"}
		checkEdges(t, map[string]string{kind + "/p": "", kind + "Binding/b": kind + "/p"}, stack(t, "policy", policy, binding("name: used")), later)
	}
}
