package e2e

import "testing"

// The objects are those that Flux's Helm controller leaves, with no record of the release in their namespace.
func TestAdoptingAReleaseWhoseRecordIsElsewhereIsAnUpgrade(t *testing.T) {
	e := newEnv(t)
	e.base().Create(object("v1", "Namespace", "$N", ""),
		configMap("settings, namespace: $N, labels: {app.kubernetes.io/managed-by: Helm, helm.toolkit.fluxcd.io/name: app}, "+
			"annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: $N}", ""))
	e.chart("", object("rbac.authorization.k8s.io/v1", "ClusterRole", "$N", ""),
		configMap("settings", `upgrade: "{{ .Release.IsUpgrade }}"`),
		configMap("installing, annotations: {helm.sh/hook: pre-install}", ""),
		configMap("upgrading, annotations: {helm.sh/hook: pre-upgrade}", ""))
	e.up("--adopt").expect(0, "adopted from Flux")
	e.expectField(inNamespace(configMaps, "settings"), "true", "data", "upgrade")
	e.expectField(inNamespace(configMaps, "upgrading"), "upgrading", "metadata", "name")
	e.expectGone(inNamespace(configMaps, "installing"))
	e.expectSettled()
}

func TestAdoptionThatFailedIsStillAnUpgrade(t *testing.T) {
	e := newEnv(t)
	e.base().Create(object("v1", "Namespace", "$N", ""),
		configMap("settings, namespace: $N, annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: $N}", ""))
	settings, hook := configMap("settings", "a: b"), configMap("installing, annotations: {helm.sh/hook: pre-install}", "")
	e.chart("", settings, hook, configMap("Not_Valid, annotations: {helm.sh/hook: post-upgrade}", ""))
	e.run("up", "--adopt").expect(1)
	e.expectField(inNamespace(configMaps, "settings"), "b", "data", "a")
	e.chart("", settings, hook)
	e.up("--adopt")
	e.expectGone(inNamespace(configMaps, "installing"))
}
