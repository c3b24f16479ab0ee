package manifest

import (
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// podTemplatePaths holds the path of the pod template in each kind that creates pods. A Pod is its own template.
var podTemplatePaths = map[schema.GroupKind][]string{
	Pod:                   {},
	ReplicationController: {"spec", "template"},
	Deployment:            {"spec", "template"},
	ReplicaSet:            {"spec", "template"},
	StatefulSet:           {"spec", "template"},
	DaemonSet:             {"spec", "template"},
	Job:                   {"spec", "template"},
	CronJob:               {"spec", "jobTemplate", "spec", "template"},
}

// MakesPods reports whether objects of the kind hold a pod template.
func MakesPods(kind schema.GroupKind) bool {
	_, ok := podTemplatePaths[kind]
	return ok
}

// PodSpecPath gives the path of the pod's spec in a kind that MakesPods.
func PodSpecPath(kind schema.GroupKind) []string {
	return append(slices.Clone(podTemplatePaths[kind]), "spec")
}

// OperatorMakesPods reports whether the kind is a custom one for which an operator creates pods, and whose spec
// has a pod's scheduling fields, such as tolerations.
func OperatorMakesPods(kind schema.GroupKind) bool {
	return kind == Prometheus || kind == PrometheusAgent || kind == Alertmanager || kind == ThanosRuler
}

// PodTemplate returns an object's pod template, or nil if its kind has none.
func PodTemplate(u *unstructured.Unstructured) *corev1.PodTemplateSpec {
	path, ok := podTemplatePaths[u.GroupVersionKind().GroupKind()]
	if !ok {
		return nil
	}
	return As[corev1.PodTemplateSpec](Map(u.Object, path...))
}

// ConfiguresCNI reports whether a pod is on the host's network and mounts the host's CNI configuration directory.
func ConfiguresCNI(pod *corev1.PodSpec) bool {
	return pod.HostNetwork && slices.ContainsFunc(pod.Volumes, func(volume corev1.Volume) bool {
		if volume.HostPath == nil {
			return false
		}
		dir := filepath.Clean(volume.HostPath.Path)
		return strings.HasSuffix(dir, "/cni/net.d") || strings.HasSuffix(dir, "/etc/cni")
	})
}

// ControlPlaneTaints are the taint keys that kubeadm, k3s and k0s put on control-plane nodes.
var ControlPlaneTaints = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}

// TolerateControlPlane returns a copy of the object whose pods tolerate ControlPlaneTaints. It returns o itself if
// the object creates no pods, or if its pod spec is missing or malformed, which the server will report.
func (o *Object) TolerateControlPlane() *Object {
	path, ok := podTemplatePaths[o.GroupKind()]
	if !ok && !OperatorMakesPods(o.GroupKind()) {
		return o
	}
	tolerant := o.Copy()
	spec := Map(tolerant.Object, append(slices.Clone(path), "spec")...)
	tolerations, isList := spec["tolerations"].([]any)
	if spec == nil || (!isList && spec["tolerations"] != nil) {
		return o
	}
	present := Maps(spec, "tolerations")
	for _, key := range ControlPlaneTaints {
		if !slices.ContainsFunc(present, func(t map[string]any) bool { return t["key"] == key }) {
			tolerations = append(tolerations, map[string]any{"key": key, "operator": "Exists", "effect": "NoSchedule"})
		}
	}
	spec["tolerations"] = tolerations
	return tolerant
}
