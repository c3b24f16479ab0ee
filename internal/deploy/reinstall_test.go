package deploy_test

import (
	"encoding/base64"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/manifest"
)

func TestASecondInstallKeepsThePasswordOfTheFirst(t *testing.T) {
	e := newEnv(t)
	secret := ct.InNamespace(ct.Secrets, "random")
	e.writeRemovalChart(anchorObject, renderedOnlyIf(".Release.IsInstall", secretWithPassword("random", "x{{ randAlpha 16 }}\n  user: {{ .Release.Name }}")))
	e.WriteConfig(removalChartAddon("old", ""))
	e.up()
	password := manifest.Text(e.Get(secret).Object, "data", "password")

	e.WriteConfig(removalChartAddon("new", ""))
	loseRecord := func() {
		ct.Must(t, e.Typed.CoreV1().Secrets("kube-system").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "bootstrap/name=" + e.Name}))
	}
	for _, before := range []func(){func() {}, loseRecord, func() { e.down() }} {
		before()
		e.up(agreeToRemovals)
		e.expectSettled()
		e.ExpectField(secret, password, "data", "password")
		e.ExpectField(secret, base64.StdEncoding.EncodeToString([]byte("new")), "data", "user")
	}
}
