package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/bootstrap/e2e/testcluster"
)

// fleetOptions are the flags of the fleet mode.
type fleetOptions struct {
	clusters          int
	entries, parallel []int
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("-entries and -parallel take numbers from 1 on, not %q", text)
	}
	return n, nil
}

// fleetCommand is a script to time, and the check of what it wrote to its folder.
type fleetCommand struct {
	name, script string
	check        func(dir string) error
}

// fleet gives each tool control planes of its own, as the other's field manager and annotations would change its work.
func (b *bench) fleet(ctx context.Context, folders []string) error {
	w, err := b.readWorkload(ctx, folders)
	if err != nil {
		return err
	}
	size := b.fleetOptions.clusters
	own := []fleetCommand{planOfFleet(w, size, size), upOfFleet(w, size)}
	var shapes [][]string
	for _, parallel := range b.fleetOptions.parallel {
		for _, entries := range b.fleetOptions.entries {
			own, shapes = append(own, planOfFleet(w, entries, parallel)), append(shapes, []string{strconv.Itoa(entries), strconv.Itoa(parallel)})
		}
	}
	r := withBootstrap(w)
	for _, entries := range append([]int{size}, b.fleetOptions.entries...) {
		r.files[fleetFile(entries)] = fleetConfig(entries, size)
	}
	r.script += fmt.Sprintf(" -c %s --all-clusters --parallel %d", fleetFile(size), size)
	ourRuns, err := b.timeOnFleet(ctx, w, r, own)
	if err != nil {
		return err
	}

	peer := []fleetCommand{kubectlDiff(size), kubectlApply(w, size)}
	r = withKubectl(w)
	r.script, r.files["all.yaml"] = onEach(size, r.script), textOf(w.pick("", namespaces, definitions, ordinary, late))
	peerRuns, err := b.timeOnFleet(ctx, w, r, peer)
	if err != nil {
		return err
	}

	fmt.Printf("%s: %d objects on each of %d control planes, %s away, all settled. Medians of %d.\n\n",
		strings.Join(w.addons, ", "), len(w.items), size, b.roundTrips[0], b.runs)
	var rows [][]string
	for i, name := range []string{"`plan` / `kubectl diff`", "`up` / `kubectl apply`"} {
		both := func(read figure) string {
			return fmt.Sprintf("%.2f / %.2f", ourRuns[i].median(read), peerRuns[i].median(read))
		}
		lead := peerRuns[i].median(wallSeconds) / ourRuns[i].median(wallSeconds)
		rows = append(rows, []string{name, both(wallSeconds), fmt.Sprintf("%.1fx", lead), both(cpuSeconds), both(serverSeconds)})
	}
	printTable([]string{"on all at once", "time, s", "lead", "its CPU, s", "control planes' CPU, s"}, rows)
	for i, used := range ourRuns[len(peer):] {
		shapes[i] = append(shapes[i], fmt.Sprintf("%.1f", used.median(wallSeconds)), fmt.Sprintf("%.1f", used.median(cpuSeconds)),
			fmt.Sprintf("%.1f", used.median(serverSeconds)), fmt.Sprintf("%.0f", slices.Max(used.values(peakMB))))
	}
	printTable([]string{"entries in `plan`", "`--parallel`", "time, s", "bootstrap's CPU, s", "control planes' CPU, s", "highest peak memory, MB"}, shapes)
	return nil
}

// repeats are the runs of one command.
type repeats []usage

func (r repeats) values(read figure) (values []float64) {
	for _, used := range r {
		values = append(values, read(used))
	}
	return values
}

func (r repeats) median(read figure) float64 { return median(r.values(read)) }

// timeOnFleet starts control planes, installs the workload on them with the recipe, and times the commands in turns.
func (b *bench) timeOnFleet(ctx context.Context, w *workload, install recipe, commands []fleetCommand) ([]repeats, error) {
	dir, err := os.MkdirTemp(b.scratch, "fleet")
	if err != nil {
		return nil, err
	}
	if err := writeFiles(dir, install.files); err != nil {
		return nil, err
	}
	var planes controlPlanes
	for i := range b.fleetOptions.clusters {
		cluster, err := testcluster.Start(ctx, testcluster.Options{PodStartDelay: podStartDelay, NeedCNI: w.cni() != "", NoMounts: true})
		if err != nil {
			return nil, err
		}
		defer cluster.Stop()
		line, err := cluster.NewDelayLine(b.roundTrips[0])
		if err != nil {
			return nil, err
		}
		defer line.Close()
		if err := os.Symlink(line.Kubeconfig, filepath.Join(dir, kubeconfigFile(i))); err != nil {
			return nil, err
		}
		planes = append(planes, cluster)
	}

	// The first two commands also run once untimed, which fills the caches and shows that the fleet has settled.
	for _, command := range append([]fleetCommand{{"install", install.script, func(string) error { return planes.verify(ctx, w) }}}, commands[:2]...) {
		command.name += ", to prepare"
		if _, err := b.timeCommand(ctx, planes, dir, command); err != nil {
			return nil, err
		}
	}
	results := make([]repeats, len(commands))
	for range b.runs {
		for i, command := range commands {
			used, err := b.timeCommand(ctx, planes, dir, command)
			if err != nil {
				return nil, err
			}
			results[i] = append(results[i], used)
		}
	}
	return results, planes.verify(ctx, w)
}

func (b *bench) timeCommand(ctx context.Context, planes controlPlanes, dir string, command fleetCommand) (usage, error) {
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	for _, cluster := range planes {
		if err := cluster.AwaitIdle(ctx); err != nil {
			return usage{}, err
		}
	}
	ticksBefore, cpuBefore := readTicks(), planes.cpuTime()
	used, err := b.timeScript(ctx, command.script, dir, os.DevNull)
	if used.ServerCPU = planes.cpuTime() - cpuBefore; err == nil {
		err = command.check(dir)
	}
	if err != nil {
		return used, fmt.Errorf("%s: %w", command.name, err)
	}
	fmt.Fprintf(os.Stderr, "%s: %.2f s, %.0f MB, %.0f%% stolen\n", command.name, wallSeconds(used), peakMB(used), percentStolenSince(ticksBefore))
	return used, nil
}

type controlPlanes []*testcluster.Cluster

func (planes controlPlanes) cpuTime() (total time.Duration) {
	for _, cluster := range planes {
		total += cluster.CPUTime()
	}
	return total
}

func (planes controlPlanes) verify(ctx context.Context, w *workload) error {
	for i, cluster := range planes {
		if _, err := verify(ctx, cluster.Config, w); err != nil {
			return fmt.Errorf("control plane %d: %w", i, err)
		}
	}
	return nil
}
