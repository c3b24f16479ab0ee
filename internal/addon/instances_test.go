package addon

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/source"
)

// withApp is a project with the given addons, and the definition app.
func withApp(addons, addonYML string, more tree) tree {
	project := tree{"cluster.yml": "addon_paths: [addons]\naddons: {" + addons + "}", "addons/app/addon.yml": addonYML, "own.yaml": configMap("own")}
	maps.Copy(project, more)
	return project
}

var oneConfigMap = tree{"addons/app/resources/a.yaml": configMap("a")}

func TestFromNamesTheDefinition(t *testing.T) {
	const addonYML = `message: '{{ .Name }} of {{ .Definition }} {{ .Instances }} {{ toJson .Options }}'
instance_defaults: {class: {name: '{{ .Name }}.{{ .Namespace }}', default: false}}
options: {properties: {class: {properties: {name: {type: string, default: app}, default: {type: boolean, default: true}}}}}`
	for addons, want := range map[string]string{
		"app: {}":                                 `app of app [app] {"class":{"default":true,"name":"app"}}`,
		"app: {from: app}, b: {from: app}":        `app of app [app b] {"class":{"default":true,"name":"app"}}`,
		"a: {from: app, namespace: x}, app: {}":   `a of app [a app] {"class":{"default":false,"name":"a.x"}}`,
		"a: {from: app, class: {default: true}}":  `a of app [a] {"class":{"default":true,"name":"a.default"}}`,
		"flannel: {from: app, class: {name: b}}":  `flannel of app [flannel] {"class":{"default":false,"name":"b"}}`,
		"app: {}, b: {from: app, enabled: false}": `app of app [app] {"class":{"default":true,"name":"app"}}`,

		"a: {from: ap}":                         `error: cluster.yml:2: from: no definition is named "ap"; did you mean "app"?`,
		"a: {from: web}, web: {from: app}":      `error: addon "web" of this config is no definition`,
		"a: {from: [app]}":                      "error: cluster.yml:2: from must be a single value",
		"a: {from: ''}":                         "error: cluster.yml:2: from is empty",
		"a: {form: app}":                        `error: unknown key "form" in addon a; did you mean "from"?`,
		"a: {from: app, klass: {}}":             `error: unknown key "klass" in addon a; did you mean "class"?`,
		"a: {from: app, manifests: [own.yaml]}": `error: cluster.yml:2: addon "a" is an instance of "app", so it takes no manifests`,
		"app: {manifests: [own.yaml]}":          `error: cluster.yml:2: addon "app" is defined in addons/app, so it takes no manifests`,
	} {
		t.Run(addons, func(t *testing.T) { withApp(addons, addonYML, oneConfigMap).expect(t, messageOf, want) })
	}
	withApp("app: {}", "instance_defaults: {namee: a}\noptions: {properties: {name: {}}}", oneConfigMap).
		expect(t, names, `error: addons/app/addon.yml:1: unknown key "namee" in instance_defaults; did you mean "name"?`)
}

func TestAFoldersOptionNamedFromKeepsItsMeaning(t *testing.T) {
	for _, options := range []string{"{properties: {from: {default: none}}}", "{properties: {a: {}}, additionalProperties: true}"} {
		addonYML := "message: '{{ .Definition }} {{ .Options.from }}'\noptions: " + options
		withApp("app: {from: traefik}", addonYML, oneConfigMap).expect(t, messageOf, "app traefik")
		withApp("app: {from: [a, b]}", addonYML, oneConfigMap).expect(t, messageOf, "app [a b]")
	}
	withApp("b: {from: app}", "message: '{{ .Options.from }}'\noptions: {properties: {from: {default: none}}}", oneConfigMap).expect(t, messageOf, "none")
}

func TestAnInstanceCanBeTheNetworkProvider(t *testing.T) {
	isProvider := func(s *graph.Stack) string { return fmt.Sprint(s.Name, " ", s.IsProvider, " ", s.Namespace) }
	tree{"cluster.yml": "{network: {provider: cni}, addons: {cni: {from: flannel}}}"}.expect(t, isProvider, "cni true kube-flannel")
	tree{"cluster.yml": "{network: {provider: cni}, addons: {cni: {from: traefik}}}"}.expect(t, isProvider, `error: names "cni", which is not a CNI`)
}

func TestASourceReplacesABuiltIn(t *testing.T) {
	describe := func(s *graph.Stack) string {
		return fmt.Sprintf("%s in %s, version %q", names(s), s.Namespace, s.Version)
	}
	files := tree{"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": configMap("own"), "web/Chart.yaml": chartYAML("web"), "web/templates/a.yaml": configMap("own")}
	for keys, want := range map[string]string{
		"manifests: [own.yaml]":              `own in default, version ""`,
		"kustomize: [k]":                     `own in default, version ""`,
		"chart: {path: web}":                 `own in default, version "1.0.0"`,
		"manifests: [own.yaml], replicas: 2": `error: cluster.yml:2: "replicas" is an option of the built-in addon "traefik"`,
	} {
		withApp("traefik: {"+keys+"}", "version: v1", files).expect(t, describe, want)
	}
}

func TestANewBuiltInCapturesNoOlderConfig(t *testing.T) {
	const options = "options: {properties: {schedule: {}, validate: {}}}\n"
	builtIn := tree{
		"new/addon.yml": options, "new/resources/a.yaml": configMap("built-in"),
		"old/addon.yml": options + "reserves_name: true", "old/resources/a.yaml": configMap("built-in"),
		"hidden/addon.yml": options, "hidden/resources/a.yaml": configMap("built-in"),
	}
	const objects, edits = "objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: own}}]", "edits: [{target: {kind: Node}, patch: {}}]"
	for addons, want := range map[string]string{
		"new: {}":                      "built-in",
		"new: {namespace: a}":          "built-in",
		"new: {" + objects + "}":       "own",
		"new: {" + edits + "}":         "",
		"new: {manifests: [own.yaml]}": "own",
		"new: {namespace: a, validate: warn, " + objects + "}": "own",
		"new: {schedule: daily, " + objects + "}":              "built-in own",
		"new: {from: new, " + objects + "}":                    "built-in own",
		"old: {" + objects + "}":                               "built-in own",
		"hidden: {}":                                           "folder",
	} {
		project := withApp(addons, "version: v1", tree{"addons/hidden/addon.yml": "version: v1", "addons/hidden/resources/a.yaml": configMap("folder")})
		loader := Loader{Config: project.config(t), Cache: &download.Cache{Offline: true}, Files: source.Files{FS: project.fs()}}
		catalog, catalogErr := definition.NewCatalogWith(builtIn.fs(), loader.Files, loader.Config)
		a, err := loader.LoadOne(t.Context(), catalog, loader.Config.Addons[0])
		if err := errors.Join(catalogErr, err); err != nil {
			t.Fatalf("%s: %v", addons, err)
		}
		if stacks, err := Render(t.Context(), []*Addon{a}, OfflineContext()); err != nil || names(stacks[0]) != want {
			t.Errorf("%s gives %s, want %q", addons, snapshot(stacks, err), want)
		}
	}
}

func (tr tree) graph(t *testing.T) (*graph.Graph, error) {
	t.Helper()
	stacks, err := tr.render(t)
	if err != nil {
		t.Fatal(err)
	}
	return graph.Build(stacks, graph.Discovery{}, nil)
}

func TestCollisionOfInstancesNamesTheKeyThatPartsThem(t *testing.T) {
	const (
		addonYML = "object_options: [extra]\noptions: {properties: {a_switch: {default: true}, class: {properties: {name: {default: fast}}}, " +
			"port: {default: 80}, pool: {default: x}, prefix: {type: string}, extra: {type: array}}}"
		deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}"
		role       = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}}"
		binding    = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: reader}, subjects: [{namespace: {{ .Namespace }} }]}"
		class      = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: {{ .Name }}, metadata: "
		daemons    = "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: {{ .Name }} }, spec: {template: {spec: " +
			"{hostNetwork: true, nodeSelector: {pool: {{ .Options.pool }} }, containers: [{ports: [{containerPort: {{ .Options.port }} }]}]}}}}"
		noOption = "; no option parts them, so keep only one instance, or `exclude` from one of them what both have"
	)
	change := func(key string) string { return "; to part them, change `" + key + "` in one of them" }
	for name, c := range map[string]struct {
		template, ofBoth, ofSecond string
		want                       []string
	}{
		"an equal workload":         {template: deployment, want: []string{"Deployment default/web" + change("namespace")}},
		"workloads apart":           {template: deployment, ofSecond: "namespace: b"},
		"an equal role":             {template: role},
		"a fixed name":              {template: binding, ofSecond: "namespace: b", want: []string{"ClusterRoleBinding reader" + noOption}},
		"a cure that is not enough": {template: deployment + "\n---\n" + binding, want: []string{"ClusterRoleBinding reader" + noOption, "Deployment default/web" + change("namespace")}},
		"a name before a switch": {
			template: role + "\n---\n{{ if .Options.a_switch }}" + class + "{name: {{ .Options.class.name }} }}{{ end }}",
			want:     []string{"StorageClass fast" + change("class.name")},
		},
		"an unset option": {template: class + "{name: {{ default `a` .Options.prefix }} }}", want: []string{"StorageClass a" + change("prefix")}},
		"two defaults": {
			template: class + "{name: {{ .Name }}, annotations: {storageclass.kubernetes.io/is-default-class: '{{ .Options.a_switch }}'}}}",
			want:     []string{"StorageClass b as a second default" + change("a_switch")},
		},
		"a host port":                {template: daemons, want: []string{"the host port 80 of DaemonSet default/b" + change("port")}},
		"a host port on other nodes": {template: daemons, ofSecond: "pool: z"},
		"an object of an option": {
			template: role, ofBoth: "extra: [{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: a}}],",
			want: []string{"Pod a/a" + change("extra")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			addons := "app: {" + c.ofBoth + "}, b: {from: app, " + c.ofBoth + c.ofSecond + "}"
			_, err := withApp(addons, addonYML, tree{"addons/app/resources/a.yaml.tmpl": "---\n" + c.template}).graph(t)
			var want []error
			for _, line := range c.want {
				want = append(want, errors.New(`cluster.yml:2: addons "app" and "b", both instances of "app", collide on `+line))
			}
			if fmt.Sprint(err) != fmt.Sprint(errors.Join(want...)) {
				t.Errorf("got  %v\nwant %v", err, errors.Join(want...))
			}
		})
	}
}

func TestCollisionInAChartNamesTheValueOrTheRelease(t *testing.T) {
	const class = "apiVersion: networking.k8s.io/v1\nkind: IngressClass\nspec: {controller: {{ .Release.Namespace }} }\nmetadata:\n  name: "
	for template, want := range map[string]string{
		class + "{{ .Values.class.name }}": "IngressClass nginx; to part them, change `values.class.name`",
		class + "{{ .Release.Name }}":      "IngressClass fixed; to part them, change `chart.release`",
		class + "{{ .Release.Namespace }}\n  annotations: {ingressclass.kubernetes.io/is-default-class: '{{ .Values.class.isDefault }}'}": "change `values.class.isDefault`",
		configMap("hook") + "  namespace: c\n  annotations: {helm.sh/hook: pre-install}":                                                  "ConfigMap c/hook; no option",
	} {
		_, err := withApp("app: {}, b: {from: app, namespace: b}", "chart: {path: web, release: fixed}", tree{
			"addons/app/web/Chart.yaml": chartYAML("web"), "addons/app/web/values.yaml": "{a: x, class: {name: nginx, isDefault: true}}", "addons/app/web/templates/a.yaml": template,
		}).graph(t)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestInstancesShareOneManifestOfEachCRD(t *testing.T) {
	const template = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com, labels: {instance: {{ .Release.Name }} }}
spec:
  group: example.com
  scope: {{ .Values.scope | default "Namespaced" }}
  names: {kind: Widget, plural: widgets}
  conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: hook, namespace: {{ .Release.Namespace }} }}}}
  versions: [{name: v1, served: true, schema: {openAPIV3Schema: {description: See {{ .Release.Namespace }} }}}]`
	for addons, want := range map[string]string{
		"a: {from: app, namespace: one}, app: {namespace: two}":                       "app two, app two",
		"a: {from: app, namespace: one}, b: {from: app, namespace: two}":              "a one, a one",
		"app: {}, b: {from: app, values: {scope: Cluster}}":                           `cluster.yml:2: addons "app" and "b", both instances of "app", share CustomResourceDefinition widgets.example.com, but their options`,
		"app: {}, b: {from: app, patches: [{target: {}, patch: {spec: {scope: a}}}]}": "give it different specs",
	} {
		g, err := withApp(addons, "chart: {path: web}", tree{"addons/app/web/Chart.yaml": chartYAML("web"), "addons/app/web/templates/a.yaml": template}).graph(t)
		got := fmt.Sprint(err)
		if err == nil {
			var copies []string
			for _, n := range g.Nodes() {
				if n.ID.GroupKind() == manifest.CRD {
					copies = append(copies, n.GetLabels()["instance"]+" "+manifest.Text(n.Unstructured.Object, "spec", "conversion", "webhook", "clientConfig", "service", "namespace"))
				}
			}
			got = strings.Join(copies, ", ")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", addons, got, want)
		}
	}
}
