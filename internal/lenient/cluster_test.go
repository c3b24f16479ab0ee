package lenient

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	ct "example.com/bootstrap/e2e/clustertest"
)

func TestMain(m *testing.M) { ct.Main(m) }

const widgetFields = `text: {type: string}, defaulted: {type: string, default: x}, nullable: {type: string, nullable: true},
	choice: {type: string, enum: [a]}, port: {x-kubernetes-int-or-string: true}, nested: {type: object, properties: {a: {type: string}}},
	free: {type: object, x-kubernetes-preserve-unknown-fields: true}, labels: {type: object, additionalProperties: {type: string}},
	list: {type: array, items: {type: string}}, set: {type: array, x-kubernetes-list-type: set, items: {type: string}},
	atomic: {type: array, items: {type: object, properties: {a: {type: string}}}},
	env: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
	items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}}}}`

// server sends manifests in which the object's name is x.
type server struct {
	*ct.Env
	applier *ct.Applier
}

func newServer(t *testing.T) server {
	e := ct.New(t)
	e.Create(ct.Namespace("$N"), ct.CRD("Widget", "widgets", "Namespaced", ct.CRDVersion("v1", true, widgetFields)), ct.Widget("first", ""))
	return server{e, e.NewApplier(e.Config, "test")}
}

type request func(dynamic.ResourceInterface, *unstructured.Unstructured) (*unstructured.Unstructured, error)

func (s server) apply(dryRun ...string) request {
	return func(client dynamic.ResourceInterface, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		data, err := object.MarshalJSON()
		ct.Must(s.T, err)
		return client.Patch(s.T.Context(), object.GetName(), types.ApplyPatchType, data,
			metav1.PatchOptions{FieldManager: "test", Force: new(true), FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun})
	}
}

func (s server) create(validation string, dryRun ...string) request {
	return func(client dynamic.ResourceInterface, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return client.Create(s.T.Context(), object, metav1.CreateOptions{FieldManager: "helm", FieldValidation: validation, DryRun: dryRun})
	}
}

// send makes the request under the given name until it is accepted or can't be mended, and gives what is stored.
func (s server) send(do request, name, document string, dropUnknown bool) (content map[string]any, warnings []string, err error) {
	document = strings.Replace(document, "metadata: {name: x", "metadata: {name: "+name, 1)
	err = s.applier.Each([]string{document}, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		for {
			stored, rejection := do(client, object)
			if rejection == nil {
				content = stored.Object
				content["metadata"] = []any{stored.GetFinalizers(), stored.GetOwnerReferences()}
				delete(content, "status")
				return nil
			}
			mended, more := Mend(object, rejection, dropUnknown)
			if mended == nil {
				return rejection
			}
			object, warnings = mended, append(warnings, more...)
		}
	})
	return content, warnings, err
}

func deployment(container, pod string) string {
	return ct.Object("apps/v1", "Deployment", "x", "spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, "+
		"spec: {containers: [{name: main, image: app, "+container+"}], "+pod+"}}}")
}

func TestMendedApplyStoresWhatACreateDoes(t *testing.T) {
	s := newServer(t)
	const field, owner = "valueFrom: {fieldRef: {fieldPath: metadata.name}}", "{apiVersion: a.test/v1, kind: A, name: a, uid: u}"
	flowSchema := func(verbs string) string {
		return ct.Object("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "x", "spec: {priorityLevelConfiguration: {name: global-default}, "+
			"rules: [{subjects: [{kind: User, user: {name: $N}}], nonResourceRules: [{nonResourceURLs: [/a], verbs: ["+verbs+"]}]}]}")
	}
	for i, c := range []struct {
		document string
		like     string // the manifest whose create is the reference, if not document
		warnings int
	}{
		{deployment("env: [{name: A, value: a}, {name: B, value: b}, {name: A, "+field+"}, {name: C, "+field+"}, {name: C, value: c}]", ""),
			deployment("env: [{name: B, value: b}, {name: A, "+field+"}, {name: C, value: c}]", ""), 2},
		{deployment("ports: [{name: a, containerPort: 80}, {name: b, containerPort: 80, protocol: TCP}, {name: u, containerPort: 80, protocol: UDP}]", ""), "", 1},
		{deployment("ports: [{containerPort: 80}, {name: b, containerPort: 80}, {name: c, containerPort: 80}]", ""), "", 2},
		{deployment("ports: [{name: a, containerPort: 80}, {containerPort: 80}]", ""), deployment("ports: [{name: a, containerPort: 80}]", ""), 1},
		{deployment("", "imagePullSecrets: [{name: a}, {name: b}, {name: a}], initContainers: [{name: i, image: app, env: [{name: A}, {name: A}]}], "+
			"hostAliases: [{ip: 127.0.0.2, hostnames: [a]}, {ip: 127.0.0.2, hostnames: [b]}]"),
			deployment("", "imagePullSecrets: [{name: a}, {name: b}], initContainers: [{name: i, image: app, env: [{name: A}]}], "+
				"hostAliases: [{ip: 127.0.0.2, hostnames: [a, b]}]"), 3},
		{deployment("", "imagePullSecrets: [null, {name: a}]"), deployment("", "imagePullSecrets: [{name: a}]"), 1},
		{ct.Object("v1", "ServiceAccount", "x", "secrets: [{name: a}, {name: a}]"), ct.Object("v1", "ServiceAccount", "x", "secrets: [{name: a}]"), 1},
		{ct.ConfigMap("x, ownerReferences: ["+owner+", "+owner+"]", ""), "", 1},
		{ct.Widget("x, finalizers: [a.test/b, a.test/b]", ""), ct.Widget("x, finalizers: [a.test/b]", ""), 1},
		{flowSchema("get, get"), flowSchema("get"), 1},
		{ct.Widget("x", "text: null, defaulted: null, nullable: null, choice: null, port: null, nested: null, list: null, "+
			"labels: {a.b/c: null, d: e}, free: {a: null}, atomic: [{a: null}], env: [{name: a, value: null}]"), "", 8},
		{ct.Object("$N.test/v1", "Widget", "x", "spec: null"), "", 1},
		{deployment("bad: 1, worse: 2, resources: {limit: {}}, resources.limits: {}, env: [{name: A, bad: 1}, {name: A, bad: 2}]", "tolerations: [{operator: Exists, bad: 1}]"),
			deployment("env: [{name: A}]", "tolerations: [{operator: Exists}]"), 8},
		{ct.Object("v1", "ConfigMap", `x, "a.b[0]": 1`, "date: {}"), "", 2},
		{ct.Widget("x, bad: 1", "bad: 1, worse: null, text: null, atomic: [{a: b, bad: 1}], env: [{name: a, bad: 1}]"), "", 6},
	} {
		name := fmt.Sprint(s.Name, "-", i)
		if c.like == "" {
			c.like = c.document
		}
		want, _, err := s.send(s.create(metav1.FieldValidationIgnore, metav1.DryRunAll), name, c.like, false)
		ct.Must(t, err)
		_, _, err = s.send(s.create(metav1.FieldValidationIgnore), name+"-adopted", c.document, false)
		ct.Must(t, err)
		for _, target := range []string{name, name, name + "-adopted", name + "-adopted"} {
			got, warnings, err := s.send(s.apply(), target, c.document, true)
			if err != nil || len(warnings) != c.warnings {
				t.Errorf("%s: %s\ngave %v and %q, want %d warnings", target, c.document, err, warnings, c.warnings)
			} else if diff := cmp.Diff(want, got); diff != "" && (target == name || !strings.Contains(c.document, "[null")) {
				// The nameless entry that another manager made of a null stays that manager's.
				t.Errorf("%s: %s\n%s", target, c.document, diff)
			}
		}
	}
}

func TestMendedUpdates(t *testing.T) {
	s := newServer(t)
	ports := func(names ...string) string {
		list := ""
		for _, name := range names {
			list += "{containerPort: 80, name: " + name + "}, "
		}
		return deployment("ports: ["+list+"{containerPort: 81}]", "")
	}
	for i, versions := range [][]string{
		{ports("a"), ports("a", "b"), ports("c", "b", "a"), ports("b"), ports("a", "b"), ports()},
		{ct.Widget("x", "text: a, nested: {a: b}, labels: {a: b}"), ct.Widget("x", "text: null, nested: null, labels: {a: null, c: d}")},
	} {
		for _, document := range versions {
			want, _, err := s.send(s.create(metav1.FieldValidationStrict, metav1.DryRunAll), "reference", document, false)
			ct.Must(t, err)
			got, _, err := s.send(s.apply(), fmt.Sprint("updated-", i), document, false)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s: %v\n%s", document, err, diff)
			}
		}
	}
}

func TestAdviceForAMapThatAnUpdateEmpties(t *testing.T) {
	s := newServer(t)
	apply := func(spec string) error {
		_, _, err := s.send(s.apply(), "x", ct.Widget("x", spec), false)
		return err
	}
	ct.Must(t, apply("text: a, nested: {a: b}"))
	if err := apply("text: a, nested: {a: null}"); !strings.Contains(Advice(err), "leave it out for one run") {
		t.Fatalf("the advice for %v is %q", err, Advice(err))
	}
	ct.Must(t, apply("text: a"))
	ct.Must(t, apply("text: a, nested: {a: null}"))
}

func TestRepeatedRuleOfACRD(t *testing.T) {
	s := newServer(t)
	crd := func(rules string) string {
		return ct.CRD("Gadget", "gadgets", "Namespaced", ct.CRDVersion("v1", true, "size: {type: integer, x-kubernetes-validations: ["+rules+"]}"))
	}
	const rule = `{rule: 'self in [1] || "a" == "b"'}`
	want, _, err := s.send(s.create(metav1.FieldValidationStrict, metav1.DryRunAll), "", crd(rule), false)
	ct.Must(t, err)
	got, _, err := s.send(s.apply(metav1.DryRunAll), "", crd(rule+", "+rule), false)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestStrictCreateDropsUnknownFields(t *testing.T) {
	s := newServer(t)
	for _, document := range []string{deployment(`bad: 1, 'a."b': 2`, ""), ct.Widget("x, bad: 1", "atomic: [{bad: 1}]")} {
		_, warnings, err := s.send(s.create(metav1.FieldValidationStrict, metav1.DryRunAll), "x", document, true)
		if err != nil || len(warnings) != 2 {
			t.Errorf("%s gave %v and %q, want two warnings", document, err, warnings)
		}
	}
}

func TestWhatACreateRefusesStaysRefused(t *testing.T) {
	s := newServer(t)
	const unknown, quote, key = "check that field's spelling and indentation, or set `validate: warn`", `quote the number or boolean`, "a key of its own"
	const spread = "{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule}"
	for document, advice := range map[string]string{
		deployment("volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /a}]", "volumes: [{name: v}]"): key,
		deployment("", "volumes: [{name: v}, {name: v}]"):                                                        key,
		deployment("", "topologySpreadConstraints: ["+spread+", "+spread+"]"):                                    key,
		deployment("ports: [{name: a, containerPort: 80}, {name: a, containerPort: 80}]", ""):                    "",
		ct.Object("v1", "Service", "x", "spec: {ports: [{name: a, port: 80}, {name: b, port: 80}]}"):             key,
		ct.Widget("x", "set: [a, a]"):                             key,
		ct.Widget("x", "env: [{name: a}, {name: a}]"):             key,
		ct.Widget("x", "env: [{name: null}]"):                     key,
		ct.Widget("x", "list: [null]"):                            "",
		ct.Widget("x", "bad: 1"):                                  unknown,
		deployment("bad: 1", ""):                                  unknown,
		ct.Object("v1", "Secret", "x", "stringData: {pin: 1234}"): quote,
		ct.Object("v1", "Secret", "x", "data: {pin: 1234}"):       quote,
		ct.ConfigMap("x", "a: -1.5"):                              quote,
		ct.ConfigMap("x, annotations: {a: true}", ""):             quote,
		ct.Widget("x, labels: {a: 1}", ""):                        quote,
		ct.Widget("x", "text: false"):                             quote,
		deployment("env: [{name: A, value: 1}]", ""):              quote,
	} {
		_, _, created := s.send(s.create(metav1.FieldValidationStrict, metav1.DryRunAll), "x", document, false)
		_, _, applied := s.send(s.apply(metav1.DryRunAll), "x", document, false)
		if created == nil || applied == nil {
			t.Errorf("%s: a create gave %v and an apply %v, want both refused", document, created, applied)
		}
		if got := Advice(applied); !strings.Contains(got, advice) || (got == "") != (advice == "") {
			t.Errorf("the advice for %v is %q, want %q", applied, got, advice)
		}
		if got := Advice(created); advice != key && !strings.Contains(got, advice) {
			t.Errorf("the advice for %v is %q, want %q", created, got, advice)
		}
	}
}
