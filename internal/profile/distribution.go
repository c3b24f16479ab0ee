package profile

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/bootstrap/internal/podnetwork"
)

// versionMarks are how distributions sign their versions, as in v1.34.3+k3s1.
var versionMarks = map[string]string{"+k3s": "k3s", "+rke2": "RKE2", "+k0s": "k0s", "-eks-": "EKS", "-gke.": "GKE"}

func distributionOf(version string, nodes []corev1.Node, evidence podnetwork.Evidence) string {
	for mark, name := range versionMarks {
		if strings.Contains(version, mark) {
			return name
		}
	}
	for _, node := range nodes {
		switch {
		case node.Annotations[k3sArgs] != "":
			return "k3s"
		case strings.HasPrefix(node.Spec.ProviderID, "kind://"):
			return "kind"
		case node.Labels["minikube.k8s.io/name"] != "":
			return "minikube"
		}
	}
	if evidence.Kubeadm {
		return "kubeadm"
	}
	return ""
}

const (
	k3sArgs  = "k3s.io/node-args"
	rke2Args = "rke2.io/node-args"
)

// shipped gives, for each component that a distribution installs unless it is disabled, the built-in addon of that job.
var shipped = map[string]map[string]string{
	"k3s":  {"traefik": "traefik", "servicelb": "metallb", "local-storage": "local-path-storage", "metrics-server": "metrics-server"},
	"RKE2": {"rke2-metrics-server": "metrics-server"},
}

// readShipped goes by the servers' flags, since a young cluster has not installed its own addons yet.
func (p *Profile) readShipped(nodes []corev1.Node) {
	var args []string
	for _, node := range nodes {
		var own []string
		_ = json.Unmarshal([]byte(node.Annotations[k3sArgs]+node.Annotations[rke2Args]), &own) // Unreadable text is no evidence.
		args = append(args, own...)
	}
	says := func(flag, value string) bool {
		return slices.Contains(strings.Split(podnetwork.FlagValue(args, flag), ","), value)
	}
	for component, addon := range shipped[p.Distribution] {
		if !says("--disable", component) {
			p.has(addon, p.Distribution+" ships "+component)
		}
	}
	switch p.Distribution {
	case "k3s", "RKE2", "k0s", "EKS", "GKE":
		if !says("--flannel-backend", "none") && !says("--cni", "none") {
			p.CNI = p.Distribution + " ships one"
		}
	}
}
