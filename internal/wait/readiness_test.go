package wait_test

import (
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
	"example.com/bootstrap/internal/wait"
)

// readiness creates an object, and returns the wait for its readiness.
func (e env) readiness(resource, document string, note *string) awaiter {
	e.Create(document)
	n := e.Graph(e.Stack("app", document)).Nodes()[0]
	return e.gate(wait.ForReadiness(e.Runner.Client, n, e.written(ct.InNamespace(resource, n.ID.Name)), note))
}

func TestReadinessEndsWithItsCause(t *testing.T) {
	for name, c := range map[string]struct{ resource, document, want string }{
		"a Job that completes": {ct.Jobs, ct.Job("a", "a", ""), "open"},
		"a Job that fails":     {ct.Jobs, ct.Job("a", testcluster.ImageFailing, ""), "app.yml:1: it failed: BackoffLimitExceeded"},
		"a missing image":      {ct.Deployments, ct.Deployment("a", testcluster.ImageMissing), "cannot get the image " + testcluster.ImageMissing},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.expectSoon(e.readiness(c.resource, c.document, nil), c.want)
		})
	}
}

func TestReplyThatIsReadyNeedsNoRequestAndGivesItsNote(t *testing.T) {
	e := newEnv(t)
	var note string
	ready := e.readiness(ct.Services, ct.Service("a", "a", "type: LoadBalancer"), &note)
	before := len(e.Proxy.Requests())
	e.expect(ready, "open")
	if more := e.Proxy.Requests()[before:]; len(more) > 0 || note != "it has no external address; that takes a load balancer such as MetalLB" {
		t.Fatalf("the note is %q, after the requests %v", note, more)
	}
}

func TestObjectThatVanishesFailsUnlessItIsAJobThatDeletesItself(t *testing.T) {
	for name, c := range map[string]struct{ spec, want string }{
		"deleted by someone": {"", "someone deleted it during the run"},
		"deleted by itself":  {"ttlSecondsAfterFinished: 0", "open"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			n := e.Graph(e.Stack("app", ct.Job("a", "a", c.spec))).Nodes()[0]
			e.expect(e.gate(wait.ForReadiness(e.Runner.Client, n, wait.Written{UID: "gone"}, nil)), c.want)
		})
	}
}
