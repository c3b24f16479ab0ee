package deploy_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

func tally(requests []testcluster.Request) map[string]int {
	counts := map[string]int{}
	for _, r := range requests {
		what := r.Resource
		if what == "" {
			what = r.Path
		}
		counts[r.Verb+" "+what]++
	}
	return counts
}

func TestUnchangedRerunMakesTheSameFewRequestsAtAnySize(t *testing.T) {
	t.Parallel()
	for _, size := range []int{4, 60} {
		t.Run(fmt.Sprint(size, " of each kind"), func(t *testing.T) {
			e := newEnv(t)
			stack := []string{ct.Namespace("$N"), ct.WidgetCRD, ct.Deployment("web", "web"), ct.Service("web", "web", "")}
			for i := range size {
				name := fmt.Sprint("o", i)
				stack = append(stack, ct.ConfigMap(name, "a: b"), ct.Widget(name, "size: 1"), ct.Role("Role", name))
			}
			e.WriteStack(stack...)
			e.up()
			before, start := len(e.Proxy.Requests()), time.Now()
			e.up().expectSuccess(fmt.Sprint(len(stack), " unchanged"))
			got := tally(e.Proxy.Requests()[before:])

			// The Lease is also renewed by the clock, and the run may end before its watch starts.
			renewals := int(time.Since(start) / (2 * time.Second))
			for what, most := range map[string]int{"get leases": 1 + renewals, "update leases": 2 + renewals, "watch deployments": 1} {
				if got[what] > most {
					t.Errorf("%d requests to %s, want at most %d", got[what], what, most)
				}
				delete(got, what)
			}
			want := map[string]int{}
			for what := range strings.SplitSeq("get /readyz, get /version, get /api, get /apis, list namespaces, list secrets, "+
				"get namespaces, get customresourcedefinitions, get deployments, get services, "+
				"list configmaps, list widgets, list roles, list deployments", ", ") {
				want[what] = 1
			}

			// Before Kubernetes 1.30 discovery falls back on a request for each group.
			if server, err := e.Typed.ServerVersion(); err == nil && version.MustParseGeneric(server.GitVersion).LessThan(version.MajorMinor(1, 30)) {
				maps.DeleteFunc(got, func(what string, n int) bool {
					return n == 1 && (what == "get /api/v1" || strings.HasPrefix(what, "get /apis/"))
				})
				want["get /api"], want["get /apis"] = 2, 2
			}
			if !maps.Equal(got, want) {
				t.Errorf("the requests are\n%v, want\n%v", got, want)
			}
		})
	}
}

func TestFirstInstallReadsNoNewObjectByItself(t *testing.T) {
	e := newEnv(t)
	stack := []string{ct.Namespace("$N"), ct.WidgetCRD, ct.Widget("one", ""), ct.Service("web", "web", ""), ct.ServiceAccount("robot"), ct.Role("Role", "read")}
	for i := range 10 {
		stack = append(stack, ct.ConfigMap(fmt.Sprint("o", i), ""))
	}
	e.WriteStack(stack...)
	e.up().expectSuccess(fmt.Sprint(len(stack), " created"))
	e.ExpectWrites("configmaps", 10)
	got := tally(e.Proxy.Requests())
	// The survey finds the Namespace and the CRD absent, and so all that lies in them.
	for resource, want := range map[string]int{"namespaces": 1, "customresourcedefinitions": 1, "configmaps": 0, "services": 0, "serviceaccounts": 0, "roles": 0} {
		if reads := got["get "+resource]; reads != want {
			t.Errorf("%d reads of %s, want %d", reads, resource, want)
		}
	}
	if lists := got["list customresourcedefinitions"]; lists != 0 {
		t.Errorf("CRDs were listed %d times, though a watch can start from the write", lists)
	}
}
