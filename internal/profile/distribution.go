package profile

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/bootstrap/internal/podnetwork"
)

// versionMarkers maps the text that a distribution puts in its server version, as in v1.34.3+k3s1, to its name.
var versionMarkers = map[string]string{"+k3s": "k3s", "+rke2": "RKE2", "+k0s": "k0s", "-eks-": "EKS", "-gke.": "GKE"}

// detectDistribution names the Kubernetes distribution, or returns "" if it is unknown. kubeadm comes last, because
// kind and minikube are built on it.
func detectDistribution(version string, nodes []corev1.Node, evidence podnetwork.Evidence) string {
	for marker, name := range versionMarkers {
		if strings.Contains(version, marker) {
			return name
		}
	}
	for _, node := range nodes {
		switch {
		case node.Annotations[k3sArgsAnnotation] != "":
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

// k3s and RKE2 put their command line in these annotations of each node, as a JSON list.
const (
	k3sArgsAnnotation  = "k3s.io/node-args"
	rke2ArgsAnnotation = "rke2.io/node-args"
)

// bundledComponents lists, for each distribution, the components that it installs unless they are disabled. Each maps
// to the built-in addon that does the same job.
var bundledComponents = map[string]map[string]string{
	"k3s":  {"traefik": "traefik", "servicelb": "metallb", "local-storage": "local-path-storage", "metrics-server": "metrics-server"},
	"RKE2": {"rke2-metrics-server": "metrics-server"},
}

// addBundledComponents records the components and the CNI that the distribution installs by itself. It goes by the
// flags in the nodes' annotations, because a new cluster may not have installed those components yet.
func (p *Profile) addBundledComponents(nodes []corev1.Node) {
	var args []string
	for _, node := range nodes {
		var nodeArgs []string
		_ = json.Unmarshal([]byte(node.Annotations[k3sArgsAnnotation]+node.Annotations[rke2ArgsAnnotation]), &nodeArgs) // An absent or malformed annotation gives no flags.
		args = append(args, nodeArgs...)
	}
	flagHas := func(flag, value string) bool {
		return slices.Contains(strings.Split(podnetwork.FlagValue(args, flag), ","), value)
	}
	for component, addon := range bundledComponents[p.Distribution] {
		if !flagHas("--disable", component) {
			p.markPresent(addon, p.Distribution+" ships "+component)
		}
	}
	switch p.Distribution {
	case "k3s", "RKE2", "k0s", "EKS", "GKE":
		if !flagHas("--flannel-backend", "none") && !flagHas("--cni", "none") {
			p.CNI = p.Distribution + " ships one"
		}
	}
}
