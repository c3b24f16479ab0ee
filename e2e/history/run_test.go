package history

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/testcluster"
)

// outcome is how one run of the binary ended.
type outcome struct {
	args           []string
	status         int
	stdout, stderr bytes.Buffer
	writes         []testcluster.Request
}

func (o *outcome) String() string {
	return fmt.Sprintf("bootstrap %s gave %d:\n%s%s", strings.Join(o.args, " "), o.status, &o.stderr, &o.stdout)
}

func (h *history) run(args ...string) *outcome {
	return h.runOn(h.config, h.script.stateNamespace, nil, args...)
}

// runOn runs the binary on a config. started, if there is one, is given the process.
func (h *history) runOn(c config, stateNamespace string, started func(*os.Process), args ...string) *outcome {
	arguments, environment := h.writeFiles(c, stateNamespace)
	return h.runIn(h.Dir, arguments, environment, started, args)
}

// runWithNoFile runs the binary in an empty folder, with none of the config's variables and keys.
func (h *history) runWithNoFile(started func(*os.Process), args ...string) *outcome {
	empty := filepath.Join(h.Dir, "empty")
	must(h.T, os.MkdirAll(empty, 0o755))
	return h.runIn(empty, nil, nil, started, slices.Concat(args, []string{"--name", h.Name, "--state-namespace", h.script.stateNamespace}))
}

// runIn keeps the config's arguments out of the outcome, which is searched for secrets.
func (h *history) runIn(folder string, arguments, environment []string, started func(*os.Process), args []string) *outcome {
	ctx, cancel := context.WithTimeout(h.T.Context(), clustertest.Timeout)
	defer cancel()
	o := &outcome{args: args}
	h.outputs = append(h.outputs, o)
	cmd := exec.CommandContext(ctx, binary, slices.Concat(args, arguments, []string{"--timeout", "2m"})...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = folder, &o.stdout, &o.stderr
	cmd.Env = append(environment, "KUBECONFIG="+h.Proxy.Kubeconfig, "HOME="+h.Dir, "TMPDIR="+h.Dir)
	earlier := len(h.Proxy.Requests())
	must(h.T, cmd.Start())
	if started != nil {
		started(cmd.Process)
	}
	_ = cmd.Wait() // The status is all that matters.
	must(h.T, ctx.Err())
	o.status = cmd.ProcessState.ExitCode()
	o.writes = slices.DeleteFunc(h.Proxy.Requests()[earlier:], func(r testcluster.Request) bool { return !r.IsWrite })
	return o
}

// expectStatus ends the history if it doesn't hold, as nothing further could be judged.
func (h *history) expectStatus(o *outcome, want int) {
	h.T.Helper()
	if h.expect("the exit status is right", o.status == want, "%s gave %d, not %d", o.args[0], o.status, want); o.status != want {
		h.T.FailNow()
	}
}

// runOptions say how a step's `plan` and `up` are run.
type runOptions struct {
	revertEdits, withoutYes bool
	// showText also runs the commands that print for people, to look for secrets in their output.
	showText  bool
	faultRate float64
}

func (o runOptions) common() []string {
	if o.revertEdits {
		return []string{"--revert-edits"}
	}
	return nil
}

func (o runOptions) upArguments() []string {
	if o.withoutYes {
		return append([]string{"up"}, o.common()...)
	}
	return append([]string{"up", "-y"}, o.common()...)
}

func (o runOptions) String() string {
	var notes []string
	if o.showText {
		notes = append(notes, "after plan and status as text")
	}
	if o.faultRate > 0 {
		notes = append(notes, fmt.Sprintf("with faults in %.0f%% of requests", 100*o.faultRate))
	}
	return strings.Join(notes, ", ")
}

// transition is what the oracle judges: a run that succeeded, and the cluster on either side of it.
type transition struct {
	runOptions
	before, after snapshot
	wanted        map[id]wanted
	// plan is nil for `down`.
	plan *plan
	run  *outcome
	// revisions and releases are those before the run, and rollback is nil for any other command.
	revisions map[string][]revision
	releases  map[id]release
	rollback  *rollback
}

// passage is a run that may have written, however it ended.
type passage struct {
	config        config
	wanted        map[id]wanted
	before, after snapshot
}

// converge runs `plan` and `up`, and has the oracle judge them.
func (h *history) converge(options runOptions) {
	h.remember(h.config)
	for _, feature := range h.config.Notation.features() {
		h.counts.add("run: with " + feature)
	}
	if options.showText {
		h.expectStatus(h.run(append([]string{"plan", "--debug"}, options.common()...)...), 0)
		h.expectStatus(h.run("status"), 0)
	}
	t := transition{runOptions: options, before: h.live, wanted: h.config.wantedByID(), revisions: h.revisions, releases: h.releases}
	t.plan = h.readPlan(h.run(append([]string{"plan", "--exit-code", "-o", "json"}, options.common()...)...))
	t.run = h.withFaults(options.faultRate, func() *outcome { return h.run(append(options.upArguments(), "--no-wait", "-o", "json")...) })
	h.judge(t)
	h.settled = h.config
	h.letControllersWork()
	h.landLateWrite()
}

// withFaults makes that share of a run's requests fail.
func (h *history) withFaults(rate float64, run func() *outcome) *outcome {
	if rate > 0 {
		h.counts.add("run: with API faults")
		defer h.expireLease() // The faults may have hit its release.
		defer h.Proxy.Chaos(int64(h.script.seed), rate)()
	}
	return run()
}

// expectRefusal judges runs that have to fail before any write.
func (h *history) expectRefusal(runs ...*outcome) {
	before, revisions := h.live, h.revisions
	for _, run := range runs {
		h.expectStatus(run, 1)
	}
	h.look()
	for i, effect := range effects(before, h.live) {
		h.expect("a refused run changes nothing", false, "%s: %s", i, effect)
	}
	h.expect("a refused run makes no revision", maps.EqualFunc(revisions, h.revisions, slices.Equal), "%+v became %+v", revisions, h.revisions)
}

func (h *history) down() bool {
	h.judge(transition{before: h.live, run: h.run("down", "-y")})
	return true
}

func (h *history) judge(t transition) {
	h.look()
	h.expectStatus(t.run, 0)
	t.after = h.live
	h.checkState(t)
	if t.plan != nil {
		h.checkPlan(t)
	}
	h.checkRestarts(t)
	if h.script.edits {
		h.checkEdits(t)
	}
	h.checkReleases(t)
	// A rollback leaves the other addons as they are, so to the next `up` it is one more passage.
	if t.rollback != nil {
		h.checkRollback(t)
		return
	}
	h.checkRevisions(t)
	h.recordLost, h.settledLive, h.passages = false, maps.Clone(h.live), nil
}

// look reads the cluster after any run, and makes the checks that hold however a run ends.
func (h *history) look() {
	before := h.live
	h.live = h.snapshot()
	h.passages = append(h.passages, passage{h.config, h.config.wantedByID(), before, maps.Clone(h.live)})
	records := h.records(h.script.stateNamespace)
	h.backups = append(h.backups[:min(len(h.backups), h.step)], records)
	h.stored = h.parts(false)
	h.readRevisions(records.ofType(indexType))
	h.readReleases()
	h.checkNothingLost(before, h.live)
	h.learnSecrets(h.live)
	h.checkNoSecretShows(records)
	h.checkEarlierSecretsStay(records)
}

// remember notes what a config holds, before any run is given it.
func (h *history) remember(c config) {
	for _, w := range c.wanted() {
		h.known[w.id] = w
		if w.Kind == "Secret" {
			h.learnSecretsOf(flatten(w.manifest))
		}
	}
	for _, a := range c.enabled() {
		for _, e := range a.Edits {
			if e.site().kind == "Secret" {
				h.secrets[e.Value] = true
			}
		}
	}
}
