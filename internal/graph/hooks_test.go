package graph

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/bootstrap/internal/manifest"
)

// chartStack returns the stack for the install of a chart with these templates, and with objects from other sources.
func chartStack(t *testing.T, templates, others []string) *Stack {
	t.Helper()
	chart := stack(t, "chart", templates...)
	for _, o := range chart.Objects {
		o.Origin = manifest.ChartTemplate
	}
	chart.Objects = append(chart.Objects, stack(t, "other", others...).Objects...)
	chart.Release = &Release{Pre: manifest.PreInstall, Post: manifest.PostInstall}
	return chart
}

// hookMetadata returns the name and annotations of a hook, for the metadata argument of object.
func hookMetadata(name, phases string, weight int) string {
	return fmt.Sprintf("%s, annotations: {helm.sh/hook: %q, helm.sh/hook-weight: '%d'}", name, phases, weight)
}

func hookJob(name, phases string, weight int, pod string) string {
	return object("batch/v1", "Job", hookMetadata(name, phases, weight), "spec: {template: {spec: {"+pod+"}}}")
}

func buildAddon(t *testing.T, s *Stack) *Addon {
	t.Helper()
	g, err := Build([]*Stack{s}, Discovery{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return g.Addons[0]
}

func nodeNames(nodes []*Node) string {
	var names []string
	for _, n := range nodes {
		names = append(names, nodeName(n))
	}
	return strings.Join(names, " ")
}

// checkEdges compares the edges of the nodes that want names.
func checkEdges(t *testing.T, want map[string]string, stacks ...*Stack) {
	t.Helper()
	got := edges(t, stacks...)
	for node, wantEdges := range want {
		if gotEdges, ok := got[node]; !ok {
			t.Errorf("the graph has no %s", node)
		} else if gotEdges != wantEdges {
			t.Errorf("%s waits for %q, want %q", node, gotEdges, wantEdges)
		}
	}
}

func TestHooksRunInHelmsOrder(t *testing.T) {
	hook := func(apiVersion, kind, name string, weight int) string {
		return object(apiVersion, kind, hookMetadata(name, "pre-install", weight), "")
	}
	for name, c := range map[string]struct {
		hooks []string
		want  string
	}{
		"by weight as a number": {
			[]string{hook("v1", "Secret", "a", 10), hook("v1", "Secret", "b", 9), hook("v1", "Secret", "c", -1)}, "Secret/c Secret/b Secret/a",
		},
		"then by name": {[]string{hook("v1", "ServiceAccount", "b", 0), hook("batch/v1", "Job", "a", 0)}, "Job/a ServiceAccount/b"},
		"then by Helm's order of kinds": {
			[]string{hook("batch/v1", "Job", "a", 0), hook("v1", "ConfigMap", "a", 0), hook("v1", "ServiceAccount", "a", 0)}, "ServiceAccount/a ConfigMap/a Job/a",
		},
		"with unknown kinds last, in alphabetical order": {
			[]string{hook("a.test/v1", "Bolt", "a", 0), hook("a.test/v1", "Axle", "a", 0), hook("batch/v1", "Job", "a", 0)}, "Job/a Axle/a Bolt/a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				addon := buildAddon(t, chartStack(t, c.hooks, nil))
				if got := strings.ReplaceAll(nodeNames(addon.PreHooks), "@pre-install", ""); got != c.want {
					t.Errorf("got %s, want %s", got, c.want)
				}
				slices.Reverse(c.hooks)
			}
		})
	}
}

func TestTheReleasesPhasesSelectTheHooks(t *testing.T) {
	templates := []string{
		hookJob("setup", "pre-install,pre-upgrade", 0, ""), hookJob("seed", "post-install", 0, ""),
		hookJob("backup", "pre-delete", 0, ""), hookJob("smoke", "test", 0, ""), object("v1", "Secret", "a", ""),
	}
	for _, c := range []struct {
		pre, post         manifest.Phase
		wantPre, wantPost string
	}{
		{manifest.PreInstall, manifest.PostInstall, "Job/setup@pre-install", "Job/seed@post-install"},
		{manifest.PreUpgrade, manifest.PostUpgrade, "Job/setup@pre-upgrade", ""},
		{manifest.PreDelete, manifest.PostDelete, "Job/backup@pre-delete", ""},
	} {
		t.Run(string(c.pre), func(t *testing.T) {
			chart := chartStack(t, templates, nil)
			chart.Release = &Release{Pre: c.pre, Post: c.post}
			addon := buildAddon(t, chart)
			if pre, post := nodeNames(addon.PreHooks), nodeNames(addon.PostHooks); pre != c.wantPre || post != c.wantPost {
				t.Errorf("the hooks are %q and %q, want %q and %q", pre, post, c.wantPre, c.wantPost)
			}
			if nodes, hooks := nodeNames(addon.Nodes), nodeNames(addon.Hooks); nodes != "Secret/a" || hooks != "Job/setup Job/seed Job/backup Job/smoke" {
				t.Errorf("the ordinary objects are %q, and all hooks are %q", nodes, hooks)
			}
			if !addon.HasHooks(manifest.PreDelete) || addon.HasHooks(manifest.PostDelete) {
				t.Error("HasHooks must be true for pre-delete and false for post-delete, whatever this run's phases are")
			}
		})
	}
}

func TestHookEdges(t *testing.T) {
	const pre, post, mountsSecret = "pre-install", "post-install", "volumes: [{secret: {secretName: a}}]"
	const throughWebhook = "Deployment/guard Mutating/guard:registered Service/guard:serving"
	preJob, postJob, secret := hookJob("pre", pre, 0, ""), hookJob("post", post, 0, ""), object("v1", "Secret", "a", "")
	withWebhook := func(resources string, documents ...string) []string {
		return append(documents, webhookConfiguration("guard", resources, ""), workload("Deployment", "guard", ""), service("guard"))
	}
	for name, c := range map[string]struct {
		templates, others, otherAddon []string
		want                          map[string]string
	}{
		"hooks run one at a time, with the templates between the phases": {
			templates: []string{preJob, hookJob("pre2", pre, 1, ""), secret, postJob, hookJob("post2", post, 1, "")},
			want: map[string]string{
				"Job/pre@pre-install": "", "Job/pre2@pre-install": "Job/pre@pre-install", "Secret/a": "Job/pre2@pre-install",
				"Job/post@post-install": "Job/pre2@pre-install Secret/a", "Job/post2@post-install": "Job/post@post-install",
			},
		},
		"a hook of both phases runs twice": {
			templates: []string{hookJob("both", pre+","+post, 0, "")},
			want:      map[string]string{"Job/both@pre-install": "", "Job/both@post-install": "Job/both@pre-install"},
		},
		"a template waits for a hook with its own name": {
			templates: []string{object("v1", "Secret", hookMetadata("a", pre, 0), "type: early"), secret},
			want:      map[string]string{"Secret/a": "Secret/a@pre-install"},
		},
		"a templated Namespace is written before a pre hook in it": {
			templates: []string{object("v1", "Namespace", "shop", ""), hookJob("pre, namespace: shop", pre, 0, "")},
			want:      map[string]string{"Namespace/shop": "", "Job/pre@pre-install": "Namespace/shop"},
		},
		"a pre hook does not wait for a template that it uses": {
			templates: []string{hookJob("pre", pre, 0, mountsSecret), secret},
			want:      map[string]string{"Job/pre@pre-install": "", "Secret/a": "Job/pre@pre-install"},
		},
		"a hook waits for another addon's object that it uses": {
			templates: []string{hookJob("pre", pre, 0, mountsSecret)}, otherAddon: []string{secret},
			want: map[string]string{"Job/pre@pre-install": "Secret/a", "Secret/a": ""},
		},
		"a reference to a hook's object adds no edge": {
			templates: []string{object("v1", "Secret", hookMetadata("a", pre, 0), "")}, otherAddon: []string{workload("Deployment", "web", mountsSecret)},
			want: map[string]string{"Deployment/web": ""},
		},
		"hooks wait for the CNI": {
			templates: []string{preJob}, otherAddon: []string{network},
			want: map[string]string{"Job/pre@pre-install": "DaemonSet/net:serving"},
		},
		"pre hooks wait for CRDs and other sources": {
			templates: []string{preJob}, others: []string{crd("a.test", "Gizmo", "Cluster"), secret},
			want: map[string]string{"Job/pre@pre-install": "CustomResourceDefinition/gizmos:ready Secret/a", "Secret/a": ""},
		},
		"no hook waits for a custom object from another source": {
			templates: []string{preJob, postJob, object("a.test/v1", "Gizmo", "templated", "")}, others: []string{object("a.test/v1", "Gizmo", "inline", "")},
			want: map[string]string{"Job/pre@pre-install": "", "Job/post@post-install": "Gizmo/templated Job/pre@pre-install"},
		},
		"pre hooks do not wait for an object that uses a template": {
			templates: []string{preJob, secret}, others: []string{workload("Deployment", "web", mountsSecret)},
			want: map[string]string{"Job/pre@pre-install": "", "Deployment/web": "Secret/a"},
		},
		"post hooks do not wait for an object whose ServiceAccount is a post hook": {
			templates: []string{object("v1", "ServiceAccount", hookMetadata("late", post, 0), ""), workload("Deployment", "web", "serviceAccountName: late"), secret},
			want:      map[string]string{"ServiceAccount/late@post-install": "Secret/a"},
		},
		"post hooks do not wait for an object behind the chart's webhook": {
			templates: withWebhook("secrets", postJob, secret),
			want:      map[string]string{"Job/post@post-install": "Deployment/guard Mutating/guard Service/guard", "Secret/a": throughWebhook},
		},
		"a hook of a built-in kind does not wait for its chart's webhook to serve": {
			templates: withWebhook("jobs", postJob),
			want:      map[string]string{"Job/post@post-install": "Deployment/guard Mutating/guard Service/guard"},
		},
		"a hook of a custom kind waits for its chart's webhook": {
			templates: withWebhook("gizmos", postJob, object("a.test/v1", "Gizmo", hookMetadata("last", post, 1), "")),
			want:      map[string]string{"Gizmo/last@post-install": "Deployment/guard Job/post@post-install Mutating/guard:registered Service/guard:serving"},
		},
		"a hook waits for another addon's webhook": {
			templates: []string{preJob}, otherAddon: withWebhook("jobs"),
			want: map[string]string{"Job/pre@pre-install": throughWebhook},
		},
		"a webhook configuration that is a hook holds nothing back": {
			templates: []string{strings.Replace(webhookConfiguration("guard", "secrets", ""), "guard", hookMetadata("guard", post, 0), 1)}, otherAddon: []string{secret},
			want: map[string]string{"Mutating/guard@post-install": "", "Secret/a": ""},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				checkEdges(t, c.want, chartStack(t, c.templates, c.others), stack(t, "second", c.otherAddon...))
				slices.Reverse(c.templates)
			}
		})
	}
}

func TestAPreHookAwaitsATemplatedServiceAccountFromOutside(t *testing.T) {
	const pod = "serviceAccountName: app"
	addon := buildAddon(t, chartStack(t, []string{
		object("v1", "ServiceAccount", "app", ""), hookJob("pre", "pre-install", 0, pod), hookJob("post", "post-install", 0, pod),
	}, nil))
	if pre, post := addon.PreHooks[0].OutsideServiceAccount, addon.PostHooks[0].OutsideServiceAccount; pre != "app" || post != "" {
		t.Errorf("the pre hook awaits %q and the post hook %q, want app and none", pre, post)
	}
}

func TestTwoAddonsCannotBeOneHelmRelease(t *testing.T) {
	for _, stored := range []bool{false, true} {
		release := &Release{Name: "shop", Stored: stored}
		_, err := Build([]*Stack{{Name: "a", Namespace: "web", Release: release}, {Name: "b", Namespace: "web", Release: release}}, Discovery{}, nil)
		if (err != nil && strings.Contains(err.Error(), "would both be the Helm release shop")) != stored {
			t.Errorf("stored: %t, and the error is %v", stored, err)
		}
	}
}
