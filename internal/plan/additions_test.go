package plan

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/managed"
	"example.com/bootstrap/internal/manifest"
)

// fromYAML sets the top-level fields of a YAML mapping.
func fromYAML(text string) edit {
	var fields map[string]any
	if err := yaml.Unmarshal([]byte(text), &fields); err != nil {
		panic(err)
	}
	var edits []edit
	for key, value := range fields {
		edits = append(edits, field(value, key))
	}
	return all(edits...)
}

// holding adds an Update entry whose fieldsV1 is given as YAML.
func holding(manager, fields string) edit {
	encoded, err := yaml.YAMLToJSON([]byte(fields))
	if err != nil {
		panic(err)
	}
	return managedBy(manager, "Update", "", string(encoded))
}

func pathsOf(additions []Addition) string {
	var paths []string
	for _, addition := range additions {
		paths = append(paths, managed.Format(addition.Path))
	}
	return strings.Join(paths, " ")
}

func TestAdditions(t *testing.T) {
	for _, c := range []struct {
		name                            string
		kind                            schema.GroupKind
		manifest, manager, fields, want string
	}{
		{"a changed value is none", widget, "spec: {a: 1}", "kubectl-edit", "f:spec: {f:a: {}}", ""},
		{"a mapping is named once", widget, "spec: {a: 1}", "kubectl-edit", "f:spec: {f:b: {.: {}, f:c: {}, f:d: {}}}", "spec.b"},
		{"labels stand alone", widget, "{}", "someone", "f:metadata: {f:labels: {.: {}, f:a: {}, f:b: {}}}", "metadata.labels.a metadata.labels.b"},
		{"a list item", widget, "spec: {l: [{name: a}]}", "kubectl-edit", `f:spec: {f:l: {'k:{"name":"b"}': {.: {}, f:name: {}}}}`, "spec.l[name=b]"},
		{"a controller's annotation", widget, "{}", "operator", "f:metadata: {f:annotations: {f:seen: {}}}", ""},
		{"a person's annotation", widget, "{}", "kubectl-annotate", "f:metadata: {f:annotations: {f:seen: {}}}", "metadata.annotations.seen"},
		{"Kubernetes' own", manifest.Claim, "spec: {a: 1}", "kube-controller-manager", "f:spec: {f:volumeName: {}}", ""},
		{"status, finalizers and owners", widget, "{}", "kubectl-patch", "{f:status: {f:a: {}}, f:metadata: {f:finalizers: {}, f:ownerReferences: {}}}", ""},
		{"a restart", manifest.Deployment, "spec: {template: {spec: {}}}", "kubectl-rollout",
			"f:spec: {f:template: {f:metadata: {f:annotations: {.: {}, 'f:kubectl.kubernetes.io/restartedAt': {}}}}}", ""},
		{"a CA bundle", manifest.APIService, "spec: {a: 1}", "kubectl-patch", "f:spec: {f:caBundle: {}}", ""},
		{"a controller fills an empty mapping", widget, "spec: {a: {}}", "operator", "f:spec: {f:a: {f:b: {}}}", ""},
		{"a person fills an empty mapping", widget, "spec: {a: {}}", "kubectl-set", "f:spec: {f:a: {f:b: {}}}", "spec.a.b"},
		{"a Secret that is there to be filled", manifest.Secret, "{}", "kubectl-edit", "f:data: {f:a: {}}", ""},
		{"stringData is data", manifest.Secret, "data: {a: YQ==}", "kubectl", "f:stringData: {f:a: {}, f:b: {}}", "data.b"},
	} {
		if got := pathsOf(demo.Additions(desired(c.kind, content(fromYAML(c.manifest))), object(ours, holding(c.manager, c.fields)))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestWhichAdditionsGo(t *testing.T) {
	const item = `f:spec: {f:template: {f:l: {'k:{"name":"b"}': {.: {}, f:name: {}}}}}`
	wanted := desired(widget, content(fromYAML("spec: {template: {l: [{name: a}]}}")))
	replaced, added := fromYAML("spec: {template: {l: [{name: b}]}}"), fromYAML("spec: {template: {l: [{name: a}, {name: b}]}}")
	for _, c := range []struct {
		name                string
		live                edit
		displaced, reverted bool
	}{
		{"an item in place of ours", all(ours, replaced, holding("kubectl-edit", item)), true, false},
		{"an item beside ours", all(ours, added, holding("kubectl-edit", item)), false, false},
		{"another program's item", all(ours, replaced, holding("injector", item)), false, false},
		{"an item in a shared object", all(applied, replaced, holding("kubectl", item)), false, false},
		{"what rollout undo brought back", all(ours, added, holding("kubectl", item)), false, true},
	} {
		if displaced, reverted := demo.Displaced(wanted, object(c.live)), demo.Reverted(wanted, object(c.live)); (len(displaced) > 0) != c.displaced || (len(reverted) > 0) != c.reverted {
			t.Errorf("%s: %q is displaced, and %q reverted", c.name, pathsOf(displaced), pathsOf(reverted))
		}
	}
}
