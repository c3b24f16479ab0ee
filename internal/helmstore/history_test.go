package helmstore

import (
	"fmt"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/release/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestHistory(t *testing.T) {
	numbers := func(h History) (list []int) {
		for _, r := range h {
			list = append(list, r.Number)
		}
		return list
	}
	for statuses, want := range map[string]string{
		"":                                     "installed false, outdated [], beyond one []",
		"deployed":                             "installed true, outdated [], beyond one []",
		"superseded deployed deployed":         "installed true, outdated [2], beyond one [1 2]",
		"superseded deployed failed failed":    "installed true, outdated [], beyond one [1 3]",
		"failed pending-upgrade deployed":      "installed true, outdated [2], beyond one [1 2]",
		"failed superseded uninstalled":        "installed false, outdated [], beyond one [1 2]",
		"uninstalled deployed":                 "installed true, outdated [], beyond one [1]",
		"superseded deployed pending-rollback": "installed true, outdated [], beyond one [1]",
	} {
		var h History
		for i, status := range strings.Fields(statuses) {
			h = append(h, Revision{Number: i + 1, Status: common.Status(status)})
		}
		if got := fmt.Sprintf("installed %t, outdated %v, beyond one %v", h.IsInstalled(), numbers(h.Outdated()), numbers(h.Beyond(1))); got != want {
			t.Errorf("%q: got %s, want %s", statuses, got, want)
		}
	}
}

func TestLabelsThatHelmHasCopiedDoNotMakeARevisionOurs(t *testing.T) {
	for version, want := range map[string]Writer{"2": {"shop", "kube-system"}, "3": {}} {
		got := revisionOf(&metav1.ObjectMeta{Labels: map[string]string{"version": version, writtenAsLabel: "2", writerLabel: "shop", scopeLabel: "kube-system", "team": "a"}})
		if got.Writer != want || fmt.Sprint(got.Labels) != "map[team:a]" {
			t.Errorf("revision %s: got %+v, want the writer %v and only the user's label", version, got, want)
		}
	}
}
