package hook

import (
	"fmt"
	"strings"
	"testing"

	ct "example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
)

func TestMain(m *testing.M) { ct.Main(m) }

var (
	demo    = plan.Owner{Name: "demo"}
	install = graph.Release{Inputs: "inputs", Pre: manifest.PreInstall, Post: manifest.PostInstall}
	upgrade = graph.Release{Inputs: "inputs", Pre: manifest.PreUpgrade, Post: manifest.PostUpgrade}
	removal = graph.Release{Pre: manifest.PreDelete, Post: manifest.PostDelete}
)

// hookNamed is the metadata argument of a hook's manifest.
func hookNamed(name, phases string, weight int, policies ...string) string {
	return fmt.Sprintf("%s, annotations: {helm.sh/hook: %q, helm.sh/hook-weight: '%d', helm.sh/hook-delete-policy: %q}", name, phases, weight, strings.Join(policies, ","))
}

// entriesOf lists a record's entries by name, with " (hook)" after each that stays with the chart.
func entriesOf(rec *record.Record) []string {
	var names []string
	for _, entry := range rec.Sorted() {
		if entry.Hook {
			entry.Name += " (hook)"
		}
		names = append(names, entry.Name)
	}
	return names
}
