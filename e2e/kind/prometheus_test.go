package kind_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestOperatorStartsPrometheusAndAlertmanager(t *testing.T) {
	inParallel(t)
	for name, owner := range map[string]string{"prometheus-k8s": "Prometheus", "alertmanager-main": "Alertmanager"} {
		set := get(t, resource("apps", "v1", "statefulsets"), "monitoring", name)
		if owners := set.GetOwnerReferences(); len(owners) != 1 || owners[0].Kind != owner {
			t.Errorf("the owners of %s are %v, want a %s", name, owners, owner)
		}
		if ready, _, _ := unstructured.NestedInt64(set.Object, "status", "readyReplicas"); ready != 1 {
			t.Errorf("%s has %d ready pods after up, want 1", name, ready)
		}
	}
	eventually(t, func(ctx context.Context) error {
		var found struct{ ActiveAlertmanagers []any }
		if err := askPrometheus(ctx, "alertmanagers", nil, &found); err != nil {
			return err
		}
		if len(found.ActiveAlertmanagers) != 1 {
			return fmt.Errorf("alerts go to %v, want one Alertmanager", found.ActiveAlertmanagers)
		}
		return nil
	})
}

func TestEveryScrapeTargetIsUp(t *testing.T) {
	inParallel(t)
	waitForTargets(t)

	// A target can be up and yet serve nothing of use.
	for query, want := range map[string]int{
		`kube_node_info`:  nodeCount,
		`node_uname_info`: nodeCount,
		`kubelet_running_pods{metrics_path="/metrics"}`:                   nodeCount,
		`count by (node) (container_memory_working_set_bytes{pod=~".+"})`: nodeCount,
		`count(apiserver_request_total{job="apiserver"})`:                 1,
	} {
		eventually(t, func(ctx context.Context) error {
			var answer struct{ Result []any }
			if err := askPrometheus(ctx, "query", map[string]string{"query": query}, &answer); err != nil {
				return err
			}
			if len(answer.Result) != want {
				return fmt.Errorf("%s gives %v, want %d series", query, answer.Result, want)
			}
			return nil
		})
	}
}

func TestAlertRulesEvaluate(t *testing.T) {
	inParallel(t)
	eventually(t, func(ctx context.Context) error {
		var loaded struct {
			Groups []struct {
				Rules []struct{ Name, Health, LastError string }
			}
		}
		if err := askPrometheus(ctx, "rules", nil, &loaded); err != nil {
			return err
		}
		if len(loaded.Groups) == 0 {
			return errors.New("no rules are loaded")
		}
		for _, group := range loaded.Groups {
			for _, rule := range group.Rules {
				if rule.Health != "ok" {
					return fmt.Errorf("the health of %s is %s: %s", rule.Name, rule.Health, rule.LastError)
				}
			}
		}
		return nil
	})
}

// waitForTargets waits until every monitor in the cluster has targets and all of
// them are up. The monitors come from the cluster, so none can be overlooked.
func waitForTargets(t *testing.T) {
	t.Helper()
	// These must exist, with a target on every node.
	want := map[string]int{
		"serviceMonitor/monitoring/node-exporter":  nodeCount,
		"scrapeConfig/monitoring/kubelet":          nodeCount,
		"scrapeConfig/monitoring/kubelet-cadvisor": nodeCount,
	}
	for kind, version := range map[string]string{"serviceMonitor": "v1", "podMonitor": "v1", "scrapeConfig": "v1alpha1"} {
		for _, monitor := range list(t, resource("monitoring.coreos.com", version, strings.ToLower(kind)+"s")) {
			name := kind + "/" + monitor.GetNamespace() + "/" + monitor.GetName()
			want[name] = max(want[name], 1)
		}
	}

	eventually(t, func(ctx context.Context) error {
		var targets struct {
			ActiveTargets []struct{ ScrapePool, ScrapeURL, Health, LastError string }
		}
		if err := askPrometheus(ctx, "targets", map[string]string{"state": "active"}, &targets); err != nil {
			return err
		}
		var faults error
		found := map[string]int{}
		for _, target := range targets.ActiveTargets {
			// A pool is KIND/NAMESPACE/NAME, and for some kinds /ENDPOINT.
			parts := strings.Split(target.ScrapePool, "/")
			found[strings.Join(parts[:min(3, len(parts))], "/")]++
			if target.Health != "up" {
				faults = errors.Join(faults, fmt.Errorf("%s of %s is %s: %s",
					target.ScrapeURL, target.ScrapePool, target.Health, target.LastError))
			}
		}
		for monitor, least := range want {
			if found[monitor] < least {
				faults = errors.Join(faults, fmt.Errorf("%s has %d targets, want at least %d", monitor, found[monitor], least))
			}
		}
		if faults == nil {
			t.Logf("%d targets are up: %v", len(targets.ActiveTargets), found)
		}
		return faults
	})
}

// askPrometheus calls its API through the API server, and decodes the data of
// the answer.
func askPrometheus(ctx context.Context, endpoint string, params map[string]string, data any) error {
	body, err := cluster.core.Services("monitoring").ProxyGet("http", "prometheus-k8s", "web", "/api/v1/"+endpoint, params).DoRaw(ctx)
	if err != nil {
		return fmt.Errorf("ask Prometheus for %s: %w", endpoint, err)
	}
	return json.Unmarshal(body, &struct{ Data any }{Data: data})
}
