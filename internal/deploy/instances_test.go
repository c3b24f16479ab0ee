package deploy_test

import (
	"strings"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/deploy"
)

func removeWholeAddons(o *deploy.Options) { o.Yes = true }

// writeInstances writes a config whose addons may be instances of app: a chart with a CRD in crds/, a CRD that is
// labelled with its release, and an object of the first.
func (e env) writeInstances(addons ...string) {
	e.WriteFile("addons/app/addon.yml", "{namespace: $N, chart: {path: chart}}")
	e.WriteFile("addons/app/chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	e.WriteFile("addons/app/chart/crds/widgets.yaml", ct.WidgetCRD)
	e.WriteFile("addons/app/chart/templates/all.yaml", ct.Widget("'{{ .Release.Name }}'", "size: 1"),
		strings.Replace(ct.CRD("Gadget", "gadgets", "Namespaced"), "gadgets.$N.test", "gadgets.$N.test, labels: {release: '{{ .Release.Name }}'}", 1))
	e.WriteFile("cluster.yml", "name: $N\naddon_paths: [addons]\naddons:\n  "+strings.Join(addons, "\n  "))
}

func TestRemovingAnInstanceLeavesTheCRDsToTheOther(t *testing.T) {
	t.Parallel()
	const first, second = "app: {}", "second: {from: app}"
	for name, remove := range map[string]func(env){
		"up":           func(e env) { e.writeInstances(second); e.up(removeWholeAddons) },
		"down --purge": func(e env) { e.down(only("app"), purge) },
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			gadgets := ct.InCluster(ct.CRDs, "gadgets.$N.test")
			e.writeInstances(first, second)
			e.up()
			e.expectSettled()
			e.ExpectField(gadgets, "app", "metadata", "labels", "release")
			crdUID, widgetUID := e.Get(gadgets).GetUID(), e.Get(ct.InNamespace(ct.Widgets, "second")).GetUID()

			remove(e)
			e.ExpectGone(ct.InNamespace(ct.Widgets, "app"))
			e.writeInstances(second)
			e.up()
			e.expectSettled()
			e.ExpectField(gadgets, "second", "metadata", "labels", "release")
			if e.Get(gadgets).GetUID() != crdUID || e.Get(ct.InNamespace(ct.Widgets, "second")).GetUID() != widgetUID {
				t.Error("an object of the second instance was made again")
			}

			e.down(purge)
			e.ExpectGone(gadgets, ct.InCluster(ct.CRDs, "widgets.$N.test"))
		})
	}
}

func TestSecondInstancesOfBuiltInAddonsInstallBesideTheFirst(t *testing.T) {
	e := newEnvWith(t, testcluster.Options{})
	seconds := []string{"traefik-internal: {from: traefik, namespace: internal}", "ssd: {from: local-path-storage, namespace: ssd}"}
	e.WriteConfig(append(seconds, "traefik: {}", "local-path-storage: {}")...)
	e.up()
	e.expectSettled()

	e.WriteConfig(seconds...)
	e.up(removeWholeAddons)
	e.expectSettled()
	const ingressClasses, storageClasses = "networking.k8s.io/v1/ingressclasses", "storage.k8s.io/v1/storageclasses"
	e.ExpectGone(ct.InCluster(ingressClasses, "traefik"), ct.InCluster(storageClasses, "local-path"))
	e.Get(ct.InCluster(ingressClasses, "traefik-internal"))
	e.Get(ct.InCluster(storageClasses, "ssd"))
}
