package graph

import (
	"slices"
	"testing"
)

func TestWhichWorkloadsRunTheNetwork(t *testing.T) {
	agent, operator := workload("DaemonSet", "agent", "hostNetwork: true"), workload("Deployment", "operator", "hostNetwork: true")
	for name, c := range map[string]struct {
		provider, other          []string
		wantCNI, wantRunsNetwork string
	}{
		"with no provider, a DaemonSet that mounts the CNI configuration": {nil, []string{network, agent, operator}, "DaemonSet/net", "DaemonSet/net"},
		"in a provider, only the DaemonSet with that mount":               {[]string{network, agent, operator}, nil, "DaemonSet/net", "DaemonSet/net"},
		"in a provider with no such mount, any on the host's network":     {[]string{agent, operator}, []string{network}, "DaemonSet/agent", "DaemonSet/agent"},
		"in a provider with no DaemonSet, its Deployments":                {[]string{operator}, []string{network}, "", "Deployment/operator"},
	} {
		t.Run(name, func(t *testing.T) {
			provider := stack(t, "provider", c.provider...)
			provider.IsProvider = c.provider != nil
			g, err := Build([]*Stack{provider, stack(t, "other", c.other...)}, Discovery{}, nil)
			if err != nil {
				t.Fatal(err)
			}
			cni := nodeNames(slices.DeleteFunc(g.Nodes(), func(n *Node) bool { return !n.IsCNI }))
			runsNetwork := nodeNames(slices.DeleteFunc(g.Nodes(), func(n *Node) bool { return !n.RunsNetwork }))
			if cni != c.wantCNI || runsNetwork != c.wantRunsNetwork {
				t.Errorf("IsCNI is set on %q and RunsNetwork on %q, want %q and %q", cni, runsNetwork, c.wantCNI, c.wantRunsNetwork)
			}
		})
	}
}
