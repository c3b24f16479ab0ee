package plan

import (
	"fmt"
	"testing"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

func TestCNISwaps(t *testing.T) {
	type addons = []*graph.Addon
	flannel, calico := cni("flannel"), cni("calico")
	installed := setOf(recordOf("old", flannel, configMap("settings")))
	for _, c := range []struct {
		name           string
		addons, others addons
		records        record.Set
		want           []string
	}{
		{"a first CNI is no swap", addons{addonOf("new", calico)}, nil, setOf(recordOf("app", configMap("x"))), nil},
		{"the same CNI is no swap", addons{addonOf("old", flannel)}, nil, installed, nil},
		{"a renamed addon is no swap", addons{addonOf("renamed", flannel)}, nil, installed, nil},
		{"dropping the CNI is no swap", addons{addonOf("app", configMap("x"))}, nil, installed, nil},
		{"a second CNI beside the first is no swap", addons{addonOf("new", calico), addonOf("old", flannel)}, nil, installed, nil},
		{"the first CNI may be outside the run", addons{addonOf("new", calico)}, addons{addonOf("old", flannel)}, installed, nil},
		{"a new CNI outside the run is no swap yet", nil, addons{addonOf("new", calico)}, installed, nil},
		{"a CNI that is recorded already is no swap", addons{addonOf("new", calico)}, nil, setOf(recordOf("old", flannel), recordOf("new", calico)), nil},
		{"another addon's CNI is a swap", addons{addonOf("new", configMap("x"), calico)}, nil, installed, []string{"calico for flannel of old"}},
		{"another CNI in the same addon is a swap", addons{addonOf("old", calico)}, nil, installed, []string{"calico for flannel of old"}},
		{"an old CNI that stays, but not as the network, is a swap", addons{addonOf("new", calico), addonOf("old", entry(manifest.DaemonSet, "flannel"))}, nil,
			installed, []string{"calico for flannel of old"}},
		{"each old CNI is a swap", addons{addonOf("new", calico)}, nil, setOf(recordOf("old", flannel), recordOf("older", cni("weave"))),
			[]string{"calico for flannel of old", "calico for weave of older"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, swap := range CNISwaps(&graph.Graph{Addons: c.addons, Others: c.others}, c.records) {
				got = append(got, fmt.Sprintf("%s for %s of %s", swap.New.ID.Name, swap.Old.Name, swap.OldAddon))
			}
			expectLines(t, got, c.want)
		})
	}
}

func TestDecideCNISwap(t *testing.T) {
	refuse := Decision{
		Operation: Refuse, Reason: IsCNI,
		Message: "DaemonSet ns/flannel of addon old is this cluster's CNI, and `up` never swaps it for another",
		Advice:  "run `bootstrap down old` first; pods have no network until the new CNI runs. If it is only renamed, delete DaemonSet ns/flannel yourself",
	}
	for _, c := range []struct {
		name string
		old  Live
		want Decision
	}{
		{"the old CNI is gone", Live{}, Decision{Operation: Create, Reason: Absent}},
		{"the old CNI exists", metadataOnly(ours), refuse},
		{"the old CNI is still being deleted", metadataOnly(ours, terminating), refuse},
		{"another installer has the old CNI", metadataOnly(helms), refuse},
	} {
		t.Run(c.name, func(t *testing.T) {
			expectDecision(t, DecideCNISwap(CNISwap{Old: cni("flannel").ID, OldAddon: "old"}, c.old), c.want)
		})
	}
}
