package addons_test

import (
	"encoding/base64"
	"strings"
	"testing"
)

const (
	prometheus   = "Prometheus/k8s"
	alertmanager = "Alertmanager/main"
	nodeExporter = "DaemonSet/node-exporter"
	alerts       = "PrometheusRule/essential-alerts"
)

func TestPrometheusServer(t *testing.T) {
	defaults, s := render(t, only("prometheus", "")), everyOption(t)

	t.Run("finds monitors and rules in all namespaces", func(t *testing.T) {
		for _, kind := range []string{"serviceMonitor", "podMonitor", "probe", "scrapeConfig", "rule"} {
			defaults.want(t, prometheus, "spec."+kind+"Selector", "{}")
			defaults.want(t, prometheus, "spec."+kind+"NamespaceSelector", "{}")
		}
	})
	t.Run("keeps samples by time and size", func(t *testing.T) {
		defaults.want(t, prometheus, "spec.retention", "15d")
		s.want(t, prometheus, "spec.retention", "30d")
		s.want(t, prometheus, "spec.retentionSize", "40GB")
	})
	t.Run("claims storage only when asked", func(t *testing.T) {
		defaults.want(t, prometheus, "spec.storage", "null")
		s.want(t, prometheus, "spec.storage.volumeClaimTemplate.spec",
			"{accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 50Gi}}}")
	})
	t.Run("scrapes and writes as told", func(t *testing.T) {
		s.want(t, prometheus, "spec.scrapeInterval", "1m")
		s.want(t, prometheus, "spec.externalLabels", `{cluster: "eu: 1"}`)
		s.want(t, prometheus, "spec.remoteWrite",
			`[{url: "http://127.0.0.1:9009/api/v1/push?a=1&b=2", name: archive, queueConfig: {maxSamplesPerSend: 1000000}}]`)
	})
	t.Run("verifies kubelets only when asked", func(t *testing.T) {
		for _, id := range []string{"ScrapeConfig/kubelet", "ScrapeConfig/kubelet-cadvisor"} {
			defaults.want(t, id, "spec.tlsConfig.insecureSkipVerify", "true")
			s.want(t, id, "spec.tlsConfig.insecureSkipVerify", "false")
		}
	})
	t.Run("tells the operator the version in the image's tag", func(t *testing.T) {
		s.want(t, prometheus, "spec.version", "v3.13.2")
		s.want(t, alertmanager, "spec.version", "v0.33.0")
		render(t, only("prometheus", "server: {image: 'example.com:5000/prometheus:edge'}")).want(t, prometheus, "spec.version", "null")
	})
	t.Run("uses the given reloader", func(t *testing.T) {
		s.wantArgs(t, "Deployment/prometheus-operator",
			"--prometheus-config-reloader=mirror.example.com/prometheus-config-reloader:v0.94.2")
	})
}

func TestAlertmanager(t *testing.T) {
	config := func(t *testing.T, s stack) map[string]any {
		t.Helper()
		secret := "Secret/" + s.get(t, alertmanager, "spec.configSecret").(string)
		text, err := base64.StdEncoding.DecodeString(s.get(t, secret, "data").(map[string]any)["alertmanager.yaml"].(string))
		if err != nil {
			t.Fatal(err)
		}
		return parseJSON(t, string(text))
	}

	t.Run("routes to a receiver that exists by default", func(t *testing.T) {
		c := config(t, render(t, only("prometheus", "")))
		if receiver := at(c, "route.receiver"); receiver == nil || receiver != at(c, "receivers.0.name") {
			t.Errorf("the configuration is %v", c)
		}
	})
	t.Run("leaves its own templates alone", func(t *testing.T) {
		got := at(config(t, everyOption(t)), "receivers.0.slack_configs.0.text")
		if want := "<!here> {{ .CommonAnnotations.summary }}\nsecond line"; got != want {
			t.Errorf("the text is %q, want %q", got, want)
		}
	})
	t.Run("takes the user's Secret", func(t *testing.T) {
		s := render(t, only("prometheus", "alertmanager: {config_secret: mine}"))
		s.want(t, alertmanager, "spec.configSecret", "mine")
		s.wantNone(t, "Secret/")
	})
	t.Run("has storage of its own", func(t *testing.T) {
		everyOption(t).want(t, alertmanager, "spec.storage.volumeClaimTemplate.spec",
			"{accessModes: [ReadWriteOnce], storageClassName: slow, resources: {requests: {storage: 1Gi}}}")
	})
}

func TestNodeExporter(t *testing.T) {
	s := everyOption(t)

	t.Run("listens on the given port", func(t *testing.T) {
		s.wantArgs(t, nodeExporter, "--web.listen-address=[$(NODE_IP)]:19100")
		s.want(t, nodeExporter, container+"ports.0.containerPort", "19100")
	})
	t.Run("drops a filter that the user's would collide with", func(t *testing.T) {
		render(t, only("prometheus", "")).wantArgs(t, nodeExporter, "--collector.netdev.device-exclude=^veth")
		s.wantNoArg(t, nodeExporter, "--collector.netdev.device-exclude")
	})
	t.Run("is placed apart from the other components", func(t *testing.T) {
		s := render(t, only("prometheus", "node_selector: {pool: infra}, node_exporter: {node_selector: {measured: 'yes'}}"))
		s.want(t, nodeExporter, pod+"nodeSelector", "{kubernetes.io/os: linux, measured: 'yes'}")
		s.want(t, nodeExporter, pod+"tolerations", "[{operator: Exists}]")
	})
}

func TestPrometheusSwitches(t *testing.T) {
	text := func(t *testing.T, s stack) string {
		t.Helper()
		var all strings.Builder
		for id, object := range s {
			if !strings.HasPrefix(id, "CustomResourceDefinition/") {
				data, err := object.MarshalJSON()
				if err != nil {
					t.Fatal(err)
				}
				all.Write(data)
			}
		}
		return all.String()
	}
	on := text(t, render(t, only("prometheus", "remote_write: [{url: 'http://127.0.0.1:9009'}]")))

	for options, traces := range map[string][]string{
		"alertmanager: {enabled: false}":       {"alertmanager-main", "alertmanager_notifications"},
		"node_exporter: {enabled: false}":      {"node-exporter", "node_filesystem", "privileged"},
		"kube_state_metrics: {enabled: false}": {"kube-state-metrics", "kube_pod"},
		"alerts: false":                        {"essential-alerts"},
		"remote_write: []":                     {"remoteWrite", "prometheus_remote_storage"},
	} {
		t.Run(options+" leaves no trace", func(t *testing.T) {
			off := text(t, render(t, only("prometheus", options)))
			for _, trace := range traces {
				if was, is := strings.Contains(on, trace), strings.Contains(off, trace); !was || is {
					t.Errorf("%q is present: %t when on, %t when off", trace, was, is)
				}
			}
		})
	}
}

func TestAlertsKeepTheirOwnTemplates(t *testing.T) {
	everyOption(t).want(t, alerts, "spec.groups.0.rules.0.annotations.summary",
		`"Prometheus can't scrape {{ $labels.instance }} of job {{ $labels.job }}."`)
}
