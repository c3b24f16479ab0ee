package apply

import (
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/diff"
	"example.com/bootstrap/internal/event"
)

func TestTakeoverRemovesListItemsAndItsDryRunForeseesThat(t *testing.T) {
	e := newEnv(t)
	ref := ct.InNamespace(ct.Services, "web")
	service := func(metadata, ports string) string {
		return ct.Object("v1", "Service", metadata, "spec: {clusterIP: None, ports: ["+ports+"]}")
	}
	e.CreateAs("kubectl-create", service("web, finalizers: [a.test/old]", "{name: a, port: 80}, {name: b, port: 81}"))
	e.Patch("controller", ref, "metadata: {labels: {set-by: controller}}")
	before, document := e.Get(ref), service("web", "{name: a, port: 80}")

	change, err := e.dryRun(e.object(document))
	ct.Must(t, err)
	e.ExpectWrites("", 0)
	e.expectResult(e.install(document), event.Configured, "taken over from kubectl-create; removed metadata.finalizers, spec.ports[port=81,protocol=TCP]")
	if planned, done := describeFields(change.Fields), describeFields(diff.Between(before, e.Get(ref))); planned != done {
		t.Errorf("the dry run gives %s, but the takeover %s", planned, done)
	}
	e.ExpectField(ref, "[map[name:a port:80 protocol:TCP targetPort:80]]", "spec", "ports")
	e.ExpectField(ref, "<nil>", "metadata", "finalizers")
	e.ExpectField(ref, "map[set-by:controller]", "metadata", "labels")
}
