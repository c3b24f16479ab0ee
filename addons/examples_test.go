package addons_test

import "testing"

func TestExampleConfigsRender(t *testing.T) {
	for name, id := range map[string]string{
		"k3s":                "ClusterIssuer/letsencrypt",
		"kind-ci":            "IngressClass/traefik",
		"kubeadm-bare-metal": "L2Advertisement/lan",
	} {
		t.Run(name, func(t *testing.T) {
			config := readFile(t, "../configs/"+name+".yml") + lightCopy(t, "metallb", "cert-manager", "prometheus")
			render(t, config).get(t, id, "")
		})
	}
}
