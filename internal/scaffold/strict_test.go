package scaffold

import (
	"strings"
	"testing"

	"example.com/bootstrap/internal/profile"
)

func TestConfigIsStrictAndOffersALoadBalancerOnlyWhereOneIsKnown(t *testing.T) {
	for name, c := range map[string]struct {
		cluster *profile.Profile
		want    string
	}{
		"no cluster": {nil, "NodePort"},
		"kubeadm":    {&profile.Profile{Distribution: "kubeadm"}, "NodePort"},
		"MetalLB":    {&profile.Profile{Present: map[string]string{"metallb": "it is there"}}, "LoadBalancer"},
		"a cloud":    {&profile.Profile{Distribution: "GKE"}, "LoadBalancer"},
	} {
		text, err := Config(c.cluster)
		if err != nil || !parseConfig(t, text).StrictReadiness || !strings.Contains(string(text), "service: {type: "+c.want+"}") {
			t.Errorf("%s gave %v, want strict_readiness and a %s in\n%s", name, err, c.want, text)
		}
	}
}
