package health

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	syntax "example.com/bootstrap/internal/condition"
)

// expectVerdict wants Ready for an empty reason, and otherwise Pending with that text in the reason.
func expectVerdict(t *testing.T, subject string, got Verdict, reason string) {
	t.Helper()
	if (reason == "" && got.State != Ready) || (reason != "" && (got.State != Pending || !strings.Contains(got.Reason, reason))) {
		t.Errorf("%s: got %v, want %q", subject, got, reason)
	}
}

func TestCustomObjectIsJudgedStrictly(t *testing.T) {
	for fields, want := range map[string]string{
		``:           "no status yet",
		`status: {}`: "",
		`status: {conditions: [{type: Ready, status: "False", reason: Busy}]}`:                                "Ready is False: Busy",
		`status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`:                        "earlier version",
		`status: {conditions: [{type: Ready, status: "True"}, {type: Stalled, status: "True", reason: Bad}]}`: "Stalled: Bad",
		`status: {conditions: [{type: Reconciling, status: "True", message: working}]}`:                       "working",
		`status: {observedGeneration: -1}`:                                                                    "observed generation",
		`status: {observedGeneration: abc}`:                                                                   "",
		`status: {conditions: {odd: shape}}`:                                                                  "",
		`status: {ready: false}`:                                                                              "ready is false",
		`spec: {suspend: true}`:                                                                               "",
		`status: {` + isTrue("Ready") + `}`:                                                                   "",
	} {
		expectVerdict(t, fields, JudgeStrictly(object(t, "Widget", fields), true), want)
	}
	expectVerdict(t, "no Ready column", JudgeStrictly(object(t, "Widget", ""), false), "")
	stale := object(t, "Widget", `status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`)
	expectVerdict(t, "a wait with no condition", Judge(stale), "earlier version")
}

func TestGatewayAPIIsJudgedByItsOwnConditions(t *testing.T) {
	const accepted, programmed = `{type: Accepted, status: "True"}`, `{type: Programmed, status: "True"}`
	const route, byA = `spec: {parentRefs: [{name: a}]}, `, `status: {parents: [{parentRef: {kind: Gateway, name: a}, conditions: [`
	for _, c := range []struct{ kind, fields, want string }{
		{"GatewayClass", `status: {conditions: [{type: Accepted, status: Unknown, reason: Pending}]}`, "Accepted is Unknown"},
		{"GatewayClass", `status: {conditions: [` + accepted + `]}`, ""},
		{"Gateway", `status: {conditions: [` + accepted + `]}`, "no Programmed condition"},
		{"Gateway", `status: {conditions: [` + accepted + `, ` + programmed + `]}`, ""},
		{"Gateway", `status: {conditions: [` + accepted + `, ` + programmed + `], listeners: [{name: tls, conditions: [{type: ResolvedRefs, status: "False"}]}]}`, "listener tls: ResolvedRefs is False"},
		{"HTTPRoute", route, "parent a: it has not accepted"},
		{"HTTPRoute", route + byA + accepted + `]}]}`, ""},
		{"HTTPRoute", route + byA + `{type: Accepted, status: "True", observedGeneration: 1}]}]}`, "earlier version"},
		{"GRPCRoute", route + byA + accepted + `, {type: ResolvedRefs, status: "False"}]}]}`, "ResolvedRefs is False"},
		{"HTTPRoute", `spec: {parentRefs: [{name: a}, {name: b}]}, ` + byA + accepted + `]}]}`, "parent b"},
		{"HTTPRoute", `spec: {parentRefs: [{kind: Service, name: a}]}`, ""},
		{"BackendTLSPolicy", `status: {ancestors: [{ancestorRef: {name: a}, conditions: [{type: Accepted, status: "False"}]}]}`, "ancestor a"},
		{"ReferenceGrant", ``, ""},
	} {
		u := object(t, "Widget", c.fields)
		u.SetAPIVersion("gateway.networking.k8s.io/v1")
		u.SetKind(c.kind)
		expectVerdict(t, c.kind+" "+c.fields, JudgeStrictly(u, false), c.want)
	}
}

func TestFieldIsJudgedForTheCurrentGeneration(t *testing.T) {
	const synced = `{.status.conditions[?(@.type=="Synced")].status}`
	for _, c := range []struct{ fields, path, value, want string }{
		{`status: {phase: Up}`, `{.status.phase}`, "Up", ""},
		{`status: {phase: Down}`, `{.status.phase}`, "Up", `is "Down"`},
		{`status: {phase: null}`, `{.status.phase}`, "", "has no"},
		{``, `{.status.phase}`, "Up", "has no"},
		{`status: {size: 30000000}`, `{.status.size}`, "30000000", ""},
		{`status: {list: []}`, `{.status.list}`, "", `is "[]"`},
		{`status: {list: []}`, `{.status.list[0]}`, "a", "out of bounds"},
		{`status: {list: [a, b]}`, `{.status.list[*]}`, "a", `is "b"`},
		{`status: {list: [{a: b}]}`, `{.status.list}`, "", ""},
		{`status: {phase: Up, observedGeneration: 1}`, `{.status.phase}`, "Up", "earlier version"},
		{`spec: {size: 1}, status: {observedGeneration: 1}`, `{.spec.size}`, "1", ""},
		{`status: {conditions: [{type: Synced, status: "True", observedGeneration: 1}]}`, synced, "True", "has no"},
		{`status: {conditions: [{type: Synced, status: "True", observedGeneration: 2}]}`, synced, "True", ""},
	} {
		expectVerdict(t, c.fields+" "+c.path, JudgeField(object(t, "Widget", c.fields), syntax.Path(c.path), c.value), c.want)
	}
	secret := object(t, "ConfigMap", `data: {a: c2VjcmV0}`)
	secret.SetKind("Secret")
	for _, path := range []syntax.Path{`{.data.a}`, `{.data.a[?(@.b)]}`} {
		if got := JudgeField(secret, path, "other"); got.State != Pending || strings.Contains(got.Reason, "c2VjcmV0") {
			t.Errorf("%s of a Secret gives %v", path, got)
		}
	}
}

func TestTaintDiagnosisDoesNotDependOnTheOrderOfNodes(t *testing.T) {
	down := node("a", "Kubelet stopped", corev1.TaintNodeUnreachable)
	for _, nodes := range [][]corev1.Node{{down, node("b", "")}, {down, node("b", noCNIMessage, corev1.TaintNodeNotReady)}} {
		first := diagnoseTaints(&corev1.Pod{}, nodes)
		slices.Reverse(nodes)
		if second := diagnoseTaints(&corev1.Pod{}, nodes); first.Reason != second.Reason {
			t.Errorf("got %q, and in reverse %q", first.Reason, second.Reason)
		}
	}
}
