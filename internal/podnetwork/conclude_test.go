package podnetwork

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"example.com/bootstrap/internal/kube"
)

func ranges(texts ...string) (parsed []netip.Prefix) {
	for _, text := range texts {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

func TestConclude(t *testing.T) {
	for name, c := range map[string]struct {
		evidence   Evidence
		configured []netip.Prefix
		want       string
	}{
		"the cluster's own word":              {Evidence{Declared: ranges("10.0.0.0/12"), Allocated: ranges("10.0.0.0/24")}, nil, "10.0.0.0/12"},
		"the config wins":                     {Evidence{Declared: ranges("10.0.0.0/12")}, ranges("10.0.0.0/8"), "10.0.0.0/8"},
		"a guess, with a warning":             {Evidence{Allocated: ranges("10.244.3.0/24", "fd00:1:0:2::/64")}, nil, "10.244.0.0/16,fd00:1::/56 guessed"},
		"a guess holds every node":            {Evidence{Allocated: ranges("10.244.0.0/24", "10.247.0.0/24")}, nil, "10.244.0.0/14 guessed"},
		"no node yet, but a config":           {Evidence{}, ranges("10.1.0.0/16"), "10.1.0.0/16"},
		"no node yet":                         {Evidence{}, nil, "wait"},
		"a young node with no range":          {Evidence{Unallocated: time.Second}, ranges("10.1.0.0/16"), "wait"},
		"an old node with no range":           {Evidence{Unallocated: time.Minute}, ranges("10.1.0.0/16"), "refuse"},
		"kubeadm with no range":               {Evidence{KubeadmHasNone: true}, nil, "refuse"},
		"ranges given by hand":                {Evidence{KubeadmHasNone: true, Allocated: ranges("10.1.0.0/24")}, ranges("10.1.0.0/16"), "10.1.0.0/16"},
		"a config that doesn't fit":           {Evidence{Allocated: ranges("10.2.0.0/24")}, ranges("10.1.0.0/16"), "refuse"},
		"a config against the declared range": {Evidence{Declared: ranges("10.2.0.0/16")}, ranges("10.1.0.0/16"), "refuse"},
		"a config for one of two families":    {Evidence{Allocated: ranges("10.1.0.0/24", "fd00::/64")}, ranges("10.1.0.0/16"), "10.1.0.0/16"},
		"a node with a very wide range":       {Evidence{Allocated: ranges("10.16.0.0/12")}, nil, "10.16.0.0/12 guessed"},
	} {
		answer, err := c.evidence.Conclude(c.configured)
		warning, _, _ := strings.Cut(answer.Warning, " ")
		got := strings.TrimSpace(Join(answer.CIDRs) + " " + warning)
		if kube.IsPermanent(err) {
			got = "refuse"
		} else if err != nil {
			got = "wait"
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
