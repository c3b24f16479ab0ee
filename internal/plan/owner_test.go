package plan

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/manifest"
)

func TestEachOwnerHasItsOwnFieldManager(t *testing.T) {
	expectLines(t, []string{demo.Manager(), plainApply.Manager()}, []string{"bootstrap/demo", "bootstrap-apply"})
}

func TestMarkedAndHasApplied(t *testing.T) {
	for _, c := range []struct {
		name            string
		owner           Owner
		live            edit
		marked, applied bool
	}{
		{"our object", demo, ours, true, true},
		{"a shared object", demo, all(writtenBy("kubeadm"), applied), false, true},
		{"our patch is no apply", demo, all(marked, writtenBy("bootstrap/demo")), true, false},
		{"another config's object", Owner{Name: "dem"}, ours, false, false},
		{"bootstrap apply marks nothing", plainApply, managedBy("bootstrap-apply", metav1.ManagedFieldsOperationApply, "", ""), false, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			live := object(c.live)
			if marked, applied := c.owner.Marked(live), c.owner.HasApplied(live); marked != c.marked || applied != c.applied {
				t.Errorf("Marked is %t and HasApplied %t, want %t and %t", marked, applied, c.marked, c.applied)
			}
		})
	}
}

func TestOtherOwner(t *testing.T) {
	helmMark := annotated("meta.helm.sh/release-name", "web")
	ourHelmMark := all(marked, helmMark,
		managedBy("bootstrap/demo", metav1.ManagedFieldsOperationApply, "", `{"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{}}}}`))
	for _, c := range []struct {
		name string
		live edit
		want string
	}{
		{"nobody", all(), ""},
		{"this config", ours, ""},
		{"kubectl keeps no list of its objects", writtenBy("kubectl-client-side-apply"), ""},
		{"another config", otherConfig, "bootstrap (name: other)"},
		{"Helm", helmMark, "Helm (web)"},
		{"Flux's kustomization", labelled("kustomize.toolkit.fluxcd.io/name", "infra"), "Flux (infra)"},
		{"Argo CD by annotation", annotated("argocd.argoproj.io/tracking-id", "shop:/ConfigMap:ns/x"), "Argo CD (shop:/ConfigMap:ns/x)"},
		{"Argo CD by label", labelled("argocd.argoproj.io/instance", "shop"), "Argo CD (shop)"},
		{"Argo CD by field manager", writtenBy("argocd-controller"), "Argo CD"},
		{"Argo CD by its other field manager", managedBy("argocd-application-controller", "Update", "", `{"f:metadata": {"f:labels": {"f:app": {}}}}`), "Argo CD"},
		{"Argo CD serves an Application", managedBy("argocd-application-controller", "Update", "", `{"f:spec": {"f:project": {}}, "f:status": {}}`), ""},
		{"Argo CD writes a status", managedBy("argocd-controller", "Update", "", `{"f:status": {"f:sync": {}}}`), ""},
		{"our name in another state namespace", all(marked, annotated(ScopeAnnotation, "team")), "bootstrap (name: demo, state_namespace: team)"},
		{"our name in our state namespace", all(marked, annotated(ScopeAnnotation, "kube-system")), ""},
		{"k3s by name before hash", all(labelled("objectset.rio.cattle.io/hash", "abc"), annotated("objectset.rio.cattle.io/owner-name", "coredns")), "k3s (coredns)"},
		{"k3s by hash", labelled("objectset.rio.cattle.io/hash", "abc"), "k3s (abc)"},
		{"kapp", labelled("kapp.k14s.io/app", "123"), "kapp (123)"},
		{"labels that charts set prove nothing", all(labelled("app.kubernetes.io/managed-by", "Helm"), labelled("app.kubernetes.io/instance", "web")), ""},
		{"Helm's field manager alone proves nothing", writtenBy("helm"), ""},
		{"another config comes before Helm", all(otherConfig, helms), "bootstrap (name: other)"},
		{"Flux comes before Helm", all(helms, labelled("helm.toolkit.fluxcd.io/name", "release")), "Flux (release)"},
		{"a mark counts on our own object", all(ours, helmMark), "Helm (web)"},
		{"a mark that our manifest set does not count", ourHelmMark, ""},
		{"our manifest's mark counts once Helm has written", all(ourHelmMark, writtenBy("helm")), "Helm (web)"},
		{"a write to the status does not make our manifest's mark count", all(ourHelmMark, statusWrittenBy("helm")), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := demo.OtherOwner(object(c.live)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestClaimsAndAdopts(t *testing.T) {
	configMap, kubectl := manifest.ConfigMap, writtenBy("kubectl")
	for _, c := range []struct {
		name           string
		owner          Owner
		desired        *Desired
		live           edit
		claims, adopts bool
	}{
		{"a marked object", demo, desired(configMap), marked, true, false},
		{"the recorded object without its mark", demo, desired(configMap, ownUID("uid")), all(), true, false},
		{"another object than the recorded one", demo, desired(configMap, ownUID("old")), all(), false, false},
		{"kubectl apply's object", demo, desired(configMap), kubectl, true, false},
		{"kubectl create's object", demo, desired(configMap), writtenBy("kubectl-create"), true, false},
		{"bootstrap apply's object", demo, desired(configMap), writtenBy("bootstrap-apply"), true, false},
		{"an object that kubectl only edited", demo, desired(configMap), all(writtenBy("kubeadm"), writtenBy("kubectl-edit")), false, false},
		{"an object of which kubectl wrote only the status", demo, desired(configMap), statusWrittenBy("kubectl"), false, false},
		{"a shared object that kubectl applies later", demo, desired(configMap), all(applied, kubectl), false, false},
		{"nobody's object under adoption", demo, desired(configMap, adopt), all(), true, false},
		{"Helm's object", demo, desired(configMap), helms, false, false},
		{"Helm's object under adoption", demo, desired(configMap, adopt), helms, true, true},
		{"our Namespace", demo, desired(manifest.Namespace), marked, true, false},
		{"another Namespace, even under adoption", demo, desired(manifest.Namespace, adopt), all(helms, kubectl), false, false},
		{"a Node, even under adoption", demo, desired(manifest.Node, adopt), kubectl, false, false},
		{"bootstrap apply adopts nothing", plainApply, desired(configMap, adopt), helms, true, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			live := object(c.live)
			if claims, adopts := c.owner.Claims(c.desired, live), c.owner.Adopts(c.desired, live); claims != c.claims || adopts != c.adopts {
				t.Errorf("Claims is %t and Adopts %t, want %t and %t", claims, adopts, c.claims, c.adopts)
			}
		})
	}
}

func TestPredecessors(t *testing.T) {
	configMap, kubectl := manifest.ConfigMap, writtenBy("kubectl")
	secret := func(data map[string]any) *Desired { return desired(manifest.Secret, content(field(data, "data"))) }
	commands := all(kubectl, writtenBy("kubectl-create"), writtenBy("bootstrap-apply"), writtenBy("kubectl-edit"), writtenBy("operator"))
	for _, c := range []struct {
		name    string
		owner   Owner
		desired *Desired
		live    edit
		want    []string
	}{
		{"a config succeeds the commands that apply or create", demo, desired(configMap), commands, []string{"bootstrap-apply", "kubectl", "kubectl-create"}},
		{"bootstrap apply succeeds only kubectl apply", plainApply, desired(configMap), commands, []string{"kubectl"}},
		{"nobody is succeeded after our first apply", demo, desired(configMap), all(ours, kubectl), nil},
		{"the status is never taken", demo, desired(configMap), statusWrittenBy("kubectl"), nil},
		{"an installer is not succeeded without adoption", demo, desired(configMap), helms, nil},
		{"adoption succeeds installers, but no controller", demo, desired(configMap, adopt), all(helms, writtenBy("deploy@node"), writtenBy("operator")), []string{"deploy@node", "helm"}},
		{"adoption succeeds another config, even after our apply", demo, desired(configMap, adopt), all(applied, otherConfig, writtenBy("bootstrap/other")), []string{"bootstrap/other"}},
		{"a Namespace keeps its managers", demo, desired(manifest.Namespace), kubectl, nil},
		{"a Node keeps its managers", demo, desired(manifest.Node), kubectl, nil},
		{"a Secret with values is taken", demo, secret(map[string]any{"a": "YQ=="}), kubectl, []string{"kubectl"}},
		{"a Secret with no values is left to its filler", demo, desired(manifest.Secret), kubectl, nil},
		{"a Secret with an empty value is left to its filler", demo, secret(map[string]any{"a": "YQ==", "b": ""}), kubectl, nil},
		{"a Secret with a null value is left to its filler", demo, secret(map[string]any{"a": nil}), kubectl, nil},
	} {
		t.Run(c.name, func(t *testing.T) { expectLines(t, sets.List(c.owner.Predecessors(c.desired, object(c.live))), c.want) })
	}
}
