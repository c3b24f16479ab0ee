package deploy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/deploy"
	"example.com/bootstrap/internal/event"
)

var (
	webDeployment = ct.InNamespace(ct.Deployments, "web")
	webService    = ct.InNamespace(ct.Services, "web")
	loginSecret   = ct.InNamespace(ct.Secrets, "login")
	appRecord     = ct.Ref{Resource: ct.Secrets, Namespace: "kube-system", Name: "bootstrap.$N.app.0"}
)

func revertEdits(o *deploy.Options) { o.RevertEdits = true }

// webWith is a Deployment that runs no pod, with the given containers and further fields of its pod.
func webWith(containers, pod string) string {
	return ct.Object("apps/v1", "Deployment", "web",
		"spec: {replicas: 0, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: ["+containers+"], "+pod+"}}}")
}

func loginWith(values string) string {
	return ct.Object("v1", "Secret", "login", "stringData: {"+values+"}")
}

// applyAs makes a forced server-side apply as the field manager.
func (e env) applyAs(manager string, documents ...string) {
	e.T.Helper()
	ct.Must(e.T, e.NewApplier(e.Cluster.Config, manager).Apply(documents...))
}

// replaceAs puts a value, in YAML, in the place of what a JSON pointer names.
func (e env) replaceAs(manager string, ref ct.Ref, pointer, value string) {
	e.T.Helper()
	patch, err := yaml.YAMLToJSON(fmt.Appendf(nil, "[{op: replace, path: %s, value: %s}]", pointer, value))
	ct.Must(e.T, err)
	_, err = e.Client(ref).Patch(e.T.Context(), e.Expand(ref.Name), types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: manager})
	ct.Must(e.T, err)
}

// expectPod compares the fields of the Deployment's pod, as YAML, with each text. One that starts with ! must be absent.
func (e env) expectPod(texts ...string) {
	e.T.Helper()
	pod, err := yaml.Marshal(e.Get(webDeployment).Object["spec"].(map[string]any)["template"])
	ct.Must(e.T, err)
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(string(pod), text) == absent {
			e.T.Fatalf("the pod has %q: %t\n%s", text, absent, pod)
		}
	}
}

// expectRepair checks that the plan shows one drifted object, that Up repairs it, and that nothing is left to do.
func (e env) expectRepair(texts ...string) {
	e.T.Helper()
	planned := e.plan().expectSuccess()
	if changes := planned.plan.Addons[0].Changes; len(changes) != 1 || !changes[0].Drift || len(changes[0].Fields) == 0 {
		e.T.Fatalf("the plan does not show the drift:\n%s", planned.Output())
	}
	e.up().expectSuccess(append(texts, "repaired")...)
	e.expectSettled()
}

func TestWriteThatLeavesOurFieldsAloneIsDrift(t *testing.T) {
	t.Parallel()
	for name, overwrite := range map[string]func(env){
		"stringData": func(e env) { e.applyAs("kubectl", loginWith("password: overwritten")) },
		"a late write": func(e env) {
			e.applyAs(e.Expand("bootstrap/$N"), ct.Object("v1", "Secret", "login, annotations: {bootstrap/owner: $N}", "data: {password: bGF0ZQ==}"))
		},
		"a restored record": func(e env) {
			old := e.Get(appRecord)
			e.WriteStack(loginWith("password: rotated"))
			e.up()
			old.SetResourceVersion("")
			_, err := e.Client(appRecord).Update(e.T.Context(), old, metav1.UpdateOptions{})
			ct.Must(e.T, err)
			e.WriteStack(loginWith("password: correct"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.WriteStack(loginWith("password: correct"))
			e.up()
			overwrite(e)
			e.expectRepair()
			e.ExpectField(loginSecret, "map[password:Y29ycmVjdA==]", "data")
		})
	}
}

func TestLateWriteInsideAnAtomicValueIsDrift(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.Role("Role", "reader", ct.Rule(`""`, "pods", "get")))
	e.up()
	e.applyAs(e.Expand("bootstrap/$N"), ct.Role("Role", "reader, annotations: {bootstrap/owner: $N}", `{apiGroups: [""], resources: [pods], verbs: [get], resourceNames: [one]}`))
	e.expectRepair()
}

func TestChangedLabelIsDriftThoughTheGenerationStands(t *testing.T) {
	e := newEnv(t)
	widget := func(metadata string) string { return ct.Widget("it, "+metadata, "size: 1") }
	e.WriteStack(ct.WidgetCRD, widget("labels: {tier: gold}"))
	e.up()
	e.applyAs(e.Expand("bootstrap/$N"), widget("labels: {tier: tin}, annotations: {bootstrap/owner: $N}"))
	e.expectRepair()
}

func TestHarmlessWriteNeedsNoWriteAndNoDryRun(t *testing.T) {
	e := newEnv(t)
	// The server stores the quantity in another notation.
	e.WriteStack(ct.Object("v1", "LimitRange", "limits", "spec: {limits: [{type: Pod, max: {cpu: 2000m}}]}"), ct.ConfigMap("settings", "a: b"), ct.WidgetCRD)
	e.up().expectNot("did not store")
	e.Patch("controller", ct.InCluster(ct.CRDs, "widgets.$N.test"), "spec: {names: {categories: [seen]}}")
	e.Patch("controller", ct.InNamespace("/v1/limitranges", "limits"), "metadata: {annotations: {seen: \"1\"}}")
	e.Patch("controller", ct.InNamespace(ct.ConfigMaps, "settings"), "metadata: {annotations: {seen: \"1\"}}")

	before := len(e.Proxy.Requests())
	e.expectSettled()
	for _, r := range e.Proxy.Requests()[before:] {
		if r.Resource != "leases" && (r.IsWrite || r.Query.Has("dryRun")) {
			t.Errorf("an unchanged rerun sent %s %s", r.Method, r.Path)
		}
	}
}

func TestEditInPlaceOfOurFieldGoesWithTheRepair(t *testing.T) {
	t.Parallel()
	const containers = "/spec/template/spec/containers"
	for name, c := range map[string]struct {
		manager, pointer, value string
		want                    []string
	}{
		"rollout undo across a renamed container": {"kubectl", containers, "[{name: old, image: v1}]", []string{"name: main", "!name: old"}},
		"a renamed container":                     {"kubectl-edit", containers + "/0/name", "other", []string{"name: main", "!name: other"}},
		"tcpSocket for httpGet":                   {"kubectl-edit", containers + "/0/livenessProbe", "{tcpSocket: {port: 80}}", []string{"httpGet", "!tcpSocket"}},
		"the same in a dashboard":                 {"dashboard", containers + "/0/livenessProbe", "{tcpSocket: {port: 80}}", []string{"httpGet", "!tcpSocket"}},
		"a rollout undo that only adds":           {"kubectl", containers + "/0/env", "[{name: A, value: one}, {name: OLD}]", []string{"!OLD"}},
		"a limit below the request":               {"kubectl-set", containers + "/0/resources", "{requests: {cpu: 100m}, limits: {cpu: 200m}}", []string{"cpu: 500m", "!limits"}},
		"hostPath for emptyDir":                   {"kubectl-edit", "/spec/template/spec/volumes/0", "{name: v, hostPath: {path: /x}}", []string{"emptyDir", "!hostPath"}},
		"valueFrom for value": {
			"kubectl-edit", containers + "/0/env/0", "{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}", []string{"value: one", "!valueFrom"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.WriteStack(webWith("{name: main, image: v2, env: [{name: A, value: one}], livenessProbe: {httpGet: {port: 80}}, resources: {requests: {cpu: 500m}}}", "volumes: [{name: v, emptyDir: {}}]"))
			e.up()
			e.Patch("kubectl-patch", webDeployment, "spec: {template: {spec: {nodeSelector: {added: by-hand}}}}")
			e.replaceAs(c.manager, webDeployment, c.pointer, c.value)
			generation := e.Get(webDeployment).GetGeneration()
			e.expectRepair("changed by "+c.manager, "removed spec.template.spec.")
			e.expectPod(append(c.want, "added: by-hand")...)
			if rollouts := e.Get(webDeployment).GetGeneration() - generation; rollouts != 1 {
				t.Errorf("the repair took %d rollouts", rollouts)
			}
		})
	}
}

func TestReorderedListIsDrift(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(webWith(`{name: main, image: v1, env: [{name: A, value: a}, {name: B, value: "$(A)"}]}`, ""))
	e.up()
	e.replaceAs("kubectl-edit", webDeployment, "/spec/template/spec/containers/0/env", `[{name: B, value: "$(A)"}, {name: A, value: a}]`)
	e.expectRepair()
	e.expectPod("value: a\n    - name: B")
}

func TestEditedServicePortIsRepaired(t *testing.T) {
	t.Parallel()
	for _, manager := range []string{"kubectl-edit", "dashboard"} {
		t.Run(manager, func(t *testing.T) {
			e := newEnv(t)
			e.WriteStack(ct.Object("v1", "Service", "web", "spec: {ports: [{port: 80}]}"))
			e.up()
			e.replaceAs(manager, webService, "/spec/ports/0/port", "81")
			e.expectRepair("removed spec.ports[port=81,protocol=TCP]")
			e.ExpectField(webService, "[map[port:80 protocol:TCP targetPort:80]]", "spec", "ports")
		})
	}
}

func TestInvalidManifestTakesNoFieldFromAnEditor(t *testing.T) {
	e := newEnv(t)
	service := func(ports string) string { return ct.Object("v1", "Service", "web", "spec: {ports: ["+ports+"]}") }
	e.WriteStack(service("{name: a, port: 80}"))
	e.up()
	e.applyAs("dashboard", service("{name: b, port: 81}"))
	e.WriteStack(service("{name: a, port: 80}, {name: c, port: 99999}"))
	e.startUp().expectFailure("app", "99999")
	e.WriteStack(service("{name: a, port: 80}, {name: c, port: 82}"))
	e.up()
	if ports := e.Get(webService).Object["spec"].(map[string]any)["ports"].([]any); len(ports) != 3 {
		t.Errorf("the ports are %v", ports)
	}
}

func TestAddedFieldsStayWithANoteUntilEditsAreReverted(t *testing.T) {
	e := newEnv(t)
	web := webWith("{name: main, image: v1, env: [{name: A}]}", "")
	e.WriteStack(web, loginWith(`kept: one, leaving: two`), ct.Object("v1", "Secret", "slot", `data: {token: ""}`))
	e.up()
	e.replaceAs("kubectl-set", webDeployment, "/spec/template/spec/containers/0/env", "[{name: A}, {name: DEBUG, value: \"1\"}]")
	e.Patch("kubectl-rollout", webDeployment, "spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}")
	e.Patch("mesh", webDeployment, "spec: {template: {metadata: {labels: {mesh: joined}}}}")
	e.applyAs("vault", ct.Object("v1", "Secret", "login", "data: {leaving: dHdv}"))
	e.applyAs("kubectl", loginWith("extra: three"), ct.Object("v1", "Secret", "slot", "stringData: {token: filled}"))
	// The manifest also adds a variable, which must not pass for one that the editor has replaced, though another field has drifted.
	e.replaceAs("kubectl-set", webDeployment, "/spec/template/spec/containers/0/image", "v3")
	e.WriteStack(strings.Replace(web, "{name: A}", "{name: A}, {name: B}", 1), loginWith("kept: one"), ct.Object("v1", "Secret", "slot", `data: {token: ""}`))
	e.up()
	e.expectSettled()
	e.expectPod("DEBUG", "name: B")

	notes := []string{"kubectl-set has set spec.template.spec.containers[name=main].env[name=DEBUG]", "mesh has set spec.template.metadata.labels.mesh", "vault has set data.leaving", "kubectl has set data.extra"}
	e.plan().expectSuccess(notes...).expectNot("restartedAt", "token")
	if got := e.status().Addons[0]; len(got.Notes) != len(notes) || len(got.Drift) > 0 || got.Health != event.Healthy {
		t.Errorf("the status is %+v", got)
	}

	e.planWith(revertEdits).expectSuccess("2 to change", "- spec.template.spec.containers[name=main].env[name=DEBUG]", "- data.extra")
	e.up(revertEdits).expectSuccess("removed spec.template.spec.containers[name=main].env[name=DEBUG]")
	e.expectPod("!DEBUG", "restartedAt", "mesh: joined")
	e.ExpectField(loginSecret, "map[kept:b25l leaving:dHdv]", "data")
	e.ExpectField(ct.InNamespace(ct.Secrets, "slot"), "map[token:ZmlsbGVk]", "data")
	if again := e.planWith(revertEdits); again.plan.HasChanges() {
		t.Errorf("edits are left:\n%s", again.Output())
	}
}

func TestIgnoredFieldIsSetOnlyOnCreation(t *testing.T) {
	e := newEnv(t)
	configuration, resources := ct.InCluster(ct.WebhookConfigs, "$N"), "/webhooks/0/rules/0/resources"
	webhook := func(metadata string) string { return ct.Webhook(metadata, "$N.test", "gadgets", "") }
	e.WriteStack(webhook("$N"))
	e.up()
	e.replaceAs("knative", configuration, resources, "[routes]")
	const line = `ignore: [{target: {kind: ValidatingWebhookConfiguration, name: $N}, paths: ["webhooks[name=check.$N.test].rules"]}]`
	e.up().expectSuccess("repaired: changed by knative").expectNot("ignore")
	e.replaceAs("knative", configuration, resources, "[routes]")
	e.expectRepair(line)

	e.replaceAs("knative", configuration, resources, "[routes]")
	e.WriteConfig(e.Addon("app", line, webhook("$N")))
	e.expectSettled()
	e.WriteConfig(e.Addon("app", line, webhook("$N, labels: {changed: too}")))
	e.up().expectSuccess("1 configured")
	e.expectSettled()
	if got := fmt.Sprint(e.Get(configuration).Object["webhooks"]); !strings.Contains(got, "[routes]") {
		t.Errorf("the rules were overwritten: %s", got)
	}

	// A field that nobody else has touched keeps its first value too, and is repaired once it is no longer ignored.
	settings := ct.InNamespace(ct.ConfigMaps, "settings")
	for _, value := range []string{"first", "second"} {
		e.WriteConfig(e.Addon("app", "ignore: {target: {kind: ConfigMap}, paths: /data/a}", webhook("$N"), ct.ConfigMap("settings", "a: "+value+", b: "+value)))
		e.up()
		e.ExpectField(settings, "map[a:first b:"+value+"]", "data")
	}
	e.WriteStack(webhook("$N"), ct.ConfigMap("settings", "a: second, b: second"))
	e.expectRepair()
	e.ExpectField(settings, "second", "data", "a")
}

func TestEmptyValueThatAControllerFillsIsAPlaceholder(t *testing.T) {
	e := newEnv(t)
	settings, claim := ct.InNamespace(ct.ConfigMaps, "settings"), ct.InNamespace(ct.Claims, "data")
	stack := func(labels string) {
		e.WriteStack(ct.ConfigMap("settings, "+labels, `leader: "", mode: ""`), ct.Claim("data, "+labels, `volumeName: ""`), ct.Service("web, "+labels, "web", `clusterIP: ""`))
	}
	stack("")
	e.up(noWait)
	e.Patch("operator", settings, "data: {leader: node-1}")
	e.Patch("kube-controller-manager", claim, "spec: {volumeName: $N}")
	writes := len(e.Writes(""))
	e.expectEmptyPlan()
	e.up(noWait)
	e.ExpectWrites("", writes)

	stack("labels: {changed: too}")
	e.Patch("kubectl-edit", settings, "data: {mode: by-hand}")
	e.up(noWait).expectSuccess("3 configured")
	e.ExpectField(settings, "map[leader:node-1 mode:]", "data")
	e.ExpectField(claim, "$N", "spec", "volumeName")
}

func TestEmptyValueThatAdmissionFillsIsAPlaceholder(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{})
	e.Create(ct.Object("storage.k8s.io/v1", "StorageClass", `standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}`, "provisioner: example.test/none"))
	claim := ct.InNamespace(ct.Claims, "data")
	e.Eventually("admission's default class", func() bool {
		created, err := e.Typed.CoreV1().PersistentVolumeClaims("default").Create(t.Context(), parseClaim(t), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && created.Spec.StorageClassName != nil
	})
	for _, labels := range []string{"", "labels: {changed: too}"} {
		e.WriteStack(ct.Claim("data, "+labels, "storageClassName: null"))
		e.up(noWait)
		e.ExpectField(claim, "standard", "spec", "storageClassName")
		e.expectEmptyPlan()
	}
}

func TestFieldThatTheServerRefillsLeavesWithTheManifest(t *testing.T) {
	t.Parallel()
	const main = "{name: main, image: \"app:1\"}"
	for name, c := range map[string]struct {
		before, after string
		want          []string
	}{
		"serviceAccountName":    {webWith(main, "serviceAccountName: first"), webWith(main, ""), []string{"!serviceAccount"}},
		"serviceAccount":        {webWith(main, "serviceAccount: first"), webWith(main, ""), []string{"!serviceAccount"}},
		"a changed alias":       {webWith(main, "serviceAccount: first"), webWith(main, "serviceAccount: second"), []string{"!first"}},
		"a derived pull policy": {webWith("{name: main, image: \"app:latest\"}", ""), webWith(main, ""), []string{"IfNotPresent"}},
		"a default":             {webWith(main, "dnsPolicy: ClusterFirst"), webWith(main, "priority: 0"), []string{"ClusterFirst"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			accounts := []string{ct.ServiceAccount("first"), ct.ServiceAccount("second")}
			e.WriteStack(append(accounts, c.before)...)
			e.up()
			e.WriteStack(append(accounts, c.after)...)
			e.plan().expectSuccess("1 to change")
			e.up().expectNot("did not store")
			e.expectPod(c.want...)
			e.Patch("controller", webDeployment, "spec: {paused: false, minReadySeconds: 1}")
			e.expectSettled()
		})
	}
}

func TestEgressRulesTakeEffectInAnExistingNetworkPolicy(t *testing.T) {
	e := newEnv(t)
	for _, c := range [][2]string{{"", "[Ingress]"}, {"egress: [{}]", "[Ingress Egress]"}, {"", "[Ingress]"}} {
		e.WriteStack(ct.Object("networking.k8s.io/v1", "NetworkPolicy", "it", "spec: {podSelector: {}, "+c[0]+"}"))
		e.up()
		e.ExpectField(ct.InNamespace("networking.k8s.io/v1/networkpolicies", "it"), c[1], "spec", "policyTypes")
		e.expectSettled()
	}
}

func TestFieldThatTheServerKeepsIsRefusedByName(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.Service("web", "web", "clusterIP: None"))
	e.up()
	e.WriteStack(ct.Service("web", "web", ""))
	for range 2 {
		e.expectBothFail("spec.clusterIP can't be changed", "recreate")
	}
	e.WriteConfig(e.Addon("app", "recreate: {kind: Service}", ct.Service("web", "web", "ipFamilyPolicy: PreferDualStack")))
	e.up().expectSuccess("recreated")
	address := e.Get(webService).Object["spec"].(map[string]any)["clusterIP"].(string)

	// What the server allocated may stay, as a new Service would get the like.
	e.WriteStack(ct.Service("web", "web", "clusterIP: "+address+", ipFamilyPolicy: PreferDualStack"))
	e.up()
	e.WriteStack(ct.Service("web", "web", ""))
	e.up()
	e.ExpectField(webService, address, "spec", "clusterIP")
	e.ExpectField(webService, "SingleStack", "spec", "ipFamilyPolicy")
}

func TestEmptiedMappingOfACustomObject(t *testing.T) {
	e := newEnv(t)
	for _, c := range [][2]string{{"size: 1", "map[size:1]"}, {"", "map[]"}} {
		e.WriteStack(ct.WidgetCRD, ct.Widget("it", c[0]))
		if planned := e.plan().expectSuccess(); !planned.plan.HasChanges() {
			t.Fatalf("the plan is empty:\n%s", planned.Output())
		}
		e.up()
		e.ExpectField(ct.InNamespace(ct.Widgets, "it"), c[1], "spec")
		e.expectSettled()
	}
}

func TestSizeIsKeptWhenReplicasLeaveForAnAutoscaler(t *testing.T) {
	t.Parallel()
	autoscaler := ct.Object("autoscaling/v2", "HorizontalPodAutoscaler", "web", "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	for name, c := range map[string]struct {
		inConfig, inCluster []string
		want                string
	}{"in the config": {[]string{autoscaler}, nil, "4"}, "in the cluster": {nil, []string{autoscaler}, "4"}, "with none": {nil, nil, "1"}} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.WriteStack(ct.Workload("Deployment", "web", "app", "nodeSelector: {matches: nothing}", "replicas: 4"))
			e.up(noWait)
			e.Create(c.inCluster...)
			e.WriteStack(append(slices.Clone(c.inConfig), ct.Workload("Deployment", "web", "app", "nodeSelector: {matches: nothing}", ""))...)
			e.up(noWait)
			e.ExpectField(webDeployment, c.want, "spec", "replicas")
			e.expectEmptyPlan()
		})
	}
}

func TestValueThatTheServerDoesNotStoreGetsAWarning(t *testing.T) {
	e := newEnv(t)
	// The server drops a Namespace's finalizers from an update, and says nothing.
	e.Create(ct.Namespace("$N"))
	e.WriteStack(ct.Object("v1", "Namespace", "$N", "spec: {finalizers: [example.test/mine]}"))
	e.up().expectSuccess("the server did not store the manifest's spec.finalizers")
}

func TestEmptyRuleOfANetworkPolicyIsNoPlaceholder(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.Object("networking.k8s.io/v1", "NetworkPolicy", "it", "spec: {podSelector: {}, ingress: []}"))
	e.up()
	e.Patch("dashboard", ct.InNamespace("networking.k8s.io/v1/networkpolicies", "it"), "spec: {ingress: [{}]}")
	e.expectRepair()
}

func TestKeysThatOthersSetThroughStringData(t *testing.T) {
	e := newEnv(t)
	e.Create(ct.Namespace("$N"))
	e.applyAs("kubectl", loginWith("kept: one, dropped: two"))
	e.WriteStack(loginWith("kept: one"))
	e.up().expectSuccess("removed data.dropped")

	e.WriteStack(loginWith(`kept: one, slot: "", shared: same`))
	e.up()
	e.applyAs("kubectl", loginWith("slot: filled, shared: same"))
	e.WriteStack(loginWith("kept: one"))
	e.up()
	e.expectSettled()
	e.ExpectField(loginSecret, "map[kept:b25l shared:c2FtZQ== slot:ZmlsbGVk]", "data")
	e.plan().expectSuccess("kubectl has set data.shared, data.slot")
}

func TestReplicasReturnAsTheirAutoscalerLeaves(t *testing.T) {
	e := newEnv(t)
	web := ct.Workload("Deployment", "web", "app", "nodeSelector: {matches: nothing}", "replicas: 1")
	e.WriteStack(web, ct.Object("autoscaling/v2", "HorizontalPodAutoscaler", "web", "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}"))
	e.up(noWait)
	e.Patch("kube-controller-manager", webDeployment, "spec: {replicas: 3}", "scale")
	e.WriteStack(web)
	e.up(noWait, func(o *deploy.Options) { o.NoPrune = true })
	e.ExpectField(webDeployment, "3", "spec", "replicas")
	e.up(noWait)
	e.ExpectField(webDeployment, "1", "spec", "replicas")
}

// The run ends once it has cleared a default by a patch and applied its manifest, but before it merges the patch's fields into the apply's.
func TestFieldsOfAKilledRunsPatchLeaveWithTheManifest(t *testing.T) {
	e := newEnv(t)
	web := ct.InNamespace(ct.Deployments, "web")
	e.WriteStack(ct.Deployment("web", "web"))
	e.up(noWait)
	e.WriteStack(ct.Workload("Deployment", "web", "web", "", "strategy: {type: Recreate}"))
	remove := e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.Resource == "deployments" && req.Header.Get("Content-Type") == "application/json-patch+json" {
			ct.Refuse(w, http.StatusForbidden, "the run ends here")
		} else {
			next.ServeHTTP(w, req)
		}
	})
	e.startUp(noWait).expectFailure("app", "the run ends here")
	remove()
	e.WriteStack(ct.Deployment("web", "web"))
	e.plan().expectSuccess("spec.strategy.type")
	e.up(noWait)
	e.ExpectField(web, "RollingUpdate", "spec", "strategy", "type")
}

// The server takes this apply only after a first write, so the plan has to work out the merged object itself.
func TestPlanOfANewStrategyKnowsThatARenamedContainerGoesWithItsEdits(t *testing.T) {
	e := newEnv(t)
	e.WriteStack(ct.Deployment("web", "web"))
	e.up(noWait)
	_, err := e.Client(webDeployment).Patch(t.Context(), "web", types.StrategicMergePatchType,
		[]byte(`{"spec":{"template":{"spec":{"containers":[{"name":"main","workingDir":"/tmp"}]}}}}`), metav1.PatchOptions{FieldManager: "kubectl-edit"})
	ct.Must(t, err)
	e.WriteStack(strings.Replace(ct.Workload("Deployment", "web", "web", "", "strategy: {type: Recreate}"), "name: main", "name: renamed", 1))
	e.plan().expectSuccess("- spec.strategy.rollingUpdate.maxSurge", "- spec.template.spec.containers[name=main].workingDir")
}

func TestAnAutoscalerThatAKilledRunMadeHasNoSayOnceItLeaves(t *testing.T) {
	e := newEnv(t)
	web := ct.Workload("Deployment", "web", "web", "", "replicas: 1")
	autoscaler := ct.Object("autoscaling/v2", "HorizontalPodAutoscaler", "web, annotations: {bootstrap/owner: $N}",
		"spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	e.WriteStack(web)
	e.up(noWait)
	e.WriteStack(web, autoscaler)
	remove := e.Proxy.Intercept(func(r testcluster.Request, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if r.Resource == "horizontalpodautoscalers" && r.IsWrite {
			ct.Refuse(w, http.StatusForbidden, "the run ends here")
		} else {
			next.ServeHTTP(w, req)
		}
	})
	e.startUp(noWait).expectFailure("app", "the run ends here")
	remove()
	e.CreateAs(e.Expand("bootstrap/$N"), autoscaler)
	e.Patch("kubectl", webDeployment, "{spec: {replicas: 3}}", "scale")

	e.WriteStack(web)
	e.up(noWait)
	e.ExpectField(webDeployment, "1", "spec", "replicas")
}
