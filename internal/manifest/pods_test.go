package manifest

import (
	"fmt"
	"reflect"
	"testing"
)

const (
	controlPlaneToleration = "{key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}"
	masterToleration       = "{key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}"
	bothTolerations        = "tolerations: [" + controlPlaneToleration + ", " + masterToleration + "]"
)

func TestEachKindsPodSpecIsFoundAndGetsTolerations(t *testing.T) {
	const direct, template = "spec: {%s}", "spec: {template: {spec: {%s}}}"
	for _, c := range []struct {
		apiVersion, kind, layout string
		hasTemplate              bool
	}{
		{"v1", "Pod", direct, true},
		{"v1", "ReplicationController", template, true},
		{"apps/v1", "Deployment", template, true},
		{"apps/v1", "ReplicaSet", template, true},
		{"apps/v1", "StatefulSet", template, true},
		{"apps/v1", "DaemonSet", template, true},
		{"batch/v1", "Job", template, true},
		{"batch/v1", "CronJob", "spec: {jobTemplate: {" + template + "}}", true},
		{"monitoring.coreos.com/v1", "Prometheus", direct, false},
		{"monitoring.coreos.com/v1alpha1", "PrometheusAgent", direct, false},
		{"monitoring.coreos.com/v1", "Alertmanager", direct, false},
		{"monitoring.coreos.com/v1", "ThanosRuler", direct, false},
	} {
		t.Run(c.kind, func(t *testing.T) {
			o := parseObject(t, c.apiVersion, c.kind, "", fmt.Sprintf(c.layout, "hostname: h"))
			keepsContent(t, o)
			if pod := PodTemplate(o.Unstructured); (pod != nil) != c.hasTemplate || (pod != nil && pod.Spec.Hostname != "h") {
				t.Errorf("the pod template is %v", pod)
			}
			want := parseObject(t, c.apiVersion, c.kind, "", fmt.Sprintf(c.layout, "hostname: h, "+bothTolerations))
			if got := o.TolerateControlPlane(); !reflect.DeepEqual(got.Object, want.Object) {
				t.Errorf("got %v, want %v", got.Object, want.Object)
			}
		})
	}
}

func TestTolerateControlPlaneAddsOnlyWhatIsMissing(t *testing.T) {
	const own = "{key: node-role.kubernetes.io/master, operator: Exists}"
	for name, c := range map[string]struct{ apiVersion, fields, want string }{
		"null tolerations":       {"v1", "spec: {tolerations: null}", "spec: {" + bothTolerations + "}"},
		"another taint":          {"v1", "spec: {tolerations: [{key: gpu}]}", "spec: {tolerations: [{key: gpu}, " + controlPlaneToleration + ", " + masterToleration + "]}"},
		"one taint is tolerated": {"v1", "spec: {tolerations: [" + own + "]}", "spec: {tolerations: [" + own + ", " + controlPlaneToleration + "]}"},
		"both are tolerated":     {"v1", "spec: {" + bothTolerations + "}", "spec: {" + bothTolerations + "}"},
		"malformed tolerations":  {"v1", "spec: {tolerations: all}", "spec: {tolerations: all}"},
		"no spec":                {"v1", "", ""},
		"an unknown custom kind": {"a.test/v1", "spec: {}", "spec: {}"},
	} {
		t.Run(name, func(t *testing.T) {
			o := parseObject(t, c.apiVersion, "Pod", "", c.fields)
			keepsContent(t, o)
			if got, want := o.TolerateControlPlane(), parseObject(t, c.apiVersion, "Pod", "", c.want); !reflect.DeepEqual(got.Object, want.Object) {
				t.Errorf("got %v, want %v", got.Object, want.Object)
			}
		})
	}
}

func TestACNIIsOnTheHostsNetworkAndMountsItsConfiguration(t *testing.T) {
	for spec, want := range map[string]bool{
		"hostNetwork: true, volumes: [{emptyDir: {}}, {hostPath: {path: /etc/cni/net.d}}]": true,
		"hostNetwork: true, volumes: [{hostPath: {path: /var/lib/k3s/etc/cni/net.d/}}]":    true,
		"hostNetwork: true, volumes: [{hostPath: {path: /etc/cni}}]":                       true,
		"hostNetwork: true, volumes: [{hostPath: {path: /opt/cni/bin}}]":                   false,
		"hostNetwork: true":                             false,
		"volumes: [{hostPath: {path: /etc/cni/net.d}}]": false,
		"hostNetwork: true, volumes: malformed":         false,
	} {
		pod := PodTemplate(parseObject(t, "v1", "Pod", "", "spec: {"+spec+"}").Unstructured)
		if got := ConfiguresCNI(&pod.Spec); got != want {
			t.Errorf("{%s} gave %t, want %t", spec, got, want)
		}
	}
}
