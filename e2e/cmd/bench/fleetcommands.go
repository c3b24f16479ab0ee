package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"example.com/bootstrap/internal/event"
)

func kubeconfigFile(plane int) string { return fmt.Sprintf("kubeconfig-%d", plane) }
func fleetFile(entries int) string    { return fmt.Sprintf("fleet-%d.yml", entries) }
func entryName(i int) string          { return fmt.Sprintf("edge-%d", i) }

// fleetConfig deals the entries out over the control planes.
func fleetConfig(entries, planes int) string {
	text := "extends: [cluster.yml]\nclusters:\n"
	for i := range entries {
		text += fmt.Sprintf("  %s: {kubeconfig: %s}\n", entryName(i), kubeconfigFile(i%planes))
	}
	return text
}

func planOfFleet(w *workload, entries, parallel int) fleetCommand {
	return bootstrapOnFleet(w, "plan --exit-code", entries, parallel)
}

func upOfFleet(w *workload, entries int) fleetCommand {
	return bootstrapOnFleet(w, "up", entries, entries)
}

// bootstrapOnFleet is a command that must find every object unchanged on every entry.
func bootstrapOnFleet(w *workload, command string, entries, parallel int) fleetCommand {
	arguments := fmt.Sprintf("%s -c %s --all-clusters --parallel %d", command, fleetFile(entries), parallel)
	script := `"$BOOTSTRAP" ` + arguments + " -o json >result.json || { tail -n 100 result.json; exit 1; }\n"
	return fleetCommand{"bootstrap " + arguments, script, func(dir string) error {
		unchanged, err := unchangedByCluster(filepath.Join(dir, "result.json"))
		if err != nil {
			return err
		}
		for i := range entries {
			if got := unchanged[entryName(i)]; got != len(w.items) {
				return fmt.Errorf("%d of %d objects are unchanged on %s", got, len(w.items), entryName(i))
			}
		}
		return nil
	}}
}

// unchangedByCluster reads the JSON output of `plan` or `up`.
func unchangedByCluster(file string) (map[string]int, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	unchanged := map[string]int{}
	for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
		var document struct {
			Cluster string
			OK      bool
			Addons  []struct {
				Unchanged int
				Counts    map[event.Result]int
			}
		}
		if err := decoder.Decode(&document); err != nil {
			return nil, err
		}
		for _, addon := range document.Addons {
			if document.OK {
				unchanged[document.Cluster] += addon.Unchanged + addon.Counts[event.Unchanged]
			}
		}
	}
	return unchanged, nil
}

// onEach runs a script for all control planes at once, each with its number in $plane, and fails if one does.
func onEach(planes int, script string) string {
	return fmt.Sprintf(`scripts=
for plane in {0..%d}; do (
export KUBECONFIG=kubeconfig-$plane
%s
) & scripts+=" $!"; done
status=0
for pid in $scripts; do wait $pid || status=1; done
exit $status
`, planes-1, script)
}

// kubectlDiff needs no check of its output, as it exits with 0 only if nothing differs.
func kubectlDiff(planes int) fleetCommand {
	return fleetCommand{"kubectl diff", onEach(planes, "kubectl diff --server-side --force-conflicts -f all.yaml"), func(string) error { return nil }}
}

// kubectlApply is one command for each cluster. Unlike `up`, it doesn't look at readiness.
func kubectlApply(w *workload, planes int) fleetCommand {
	return fleetCommand{"kubectl apply", onEach(planes, "kubectl apply --server-side --force-conflicts -f all.yaml >applied-$plane"), func(dir string) error {
		for i := range planes {
			output, err := os.ReadFile(filepath.Join(dir, fmt.Sprint("applied-", i)))
			if err != nil {
				return err
			}
			if got := bytes.Count(output, []byte(" serverside-applied\n")); got != len(w.items) {
				return fmt.Errorf("%d of %d objects were applied to control plane %d", got, len(w.items), i)
			}
		}
		return nil
	}}
}
