package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// action is one thing that happens in a history.
type action struct {
	// kind is the name under which it is counted, and detail what tells it from others of its kind.
	kind, detail string
	// do reports false if the cluster gave it nothing to act on.
	do func(h *history) bool
}

func (a action) String() string { return strings.TrimSuffix(a.kind+": "+a.detail, ": ") }

// script is a whole history. It is written before any of it is played, so it depends on its seed alone.
type script struct {
	seed int
	// name is that of the config and of its first namespace.
	name string
	// The twin is an unrelated config of the same name. Its state namespace is "" if there is none.
	stateNamespace, twinStateNamespace string
	// Each feature costs time, so a history has only some.
	layers, sops, instances, restarts, edits, rollbacks, shortHistory, helm bool
	// Each step ends in a run that has to succeed.
	steps [][]action
}

// author writes a script.
type author struct {
	*rand.Rand
	*script
	// config is the latest, installed that of the last step, and earlier that of the step before.
	config, installed, earlier config
	serial                     int
}

func newScript(seed int) *script {
	a := &author{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), script: &script{seed: seed, name: fmt.Sprintf("h%dx", seed)}}
	states := shuffled(a, stateNamespaces)
	if a.stateNamespace = states[0]; a.chance(15) {
		a.twinStateNamespace = states[1]
	}
	a.layers, a.sops, a.instances, a.restarts, a.edits = a.chance(40), a.chance(10), a.chance(10), a.chance(25), a.chance(30)
	a.rollbacks, a.shortHistory, a.helm = a.chance(60), a.chance(30), a.chance(25)
	a.writeInstall()
	for range 2 + a.IntN(3) {
		a.writeStep()
	}
	switch {
	case a.chance(30):
		a.beginStep()
		if a.rollbacks && a.chance(30) {
			a.rollBack()
		}
		if a.chance(25) {
			a.kill("down", "-y")
		}
		a.add("run: down -y", "", (*history).down)
	case a.chance(50):
		a.beginStep()
		if a.rollbacks && a.chance(50) {
			a.rollBack()
		}
		a.converge(runOptions{})
	}
	return a.script
}

func (a *author) writeInstall() {
	a.beginStep()
	a.config = a.firstConfig()
	if a.edits {
		a.addEditors()
		a.add("other: the targets of edits are made", "", (*history).makeTargets)
	}
	a.saveConfig("config: the first", a.config.String())
	if a.chance(8) {
		a.kill("up", "-y", "--no-wait")
		a.changeConfig(a.IntN(2))
	}
	a.converge(runOptions{faultRate: a.faultRate()})
	a.add("other: neighbours move in", "", (*history).settleNeighbours)
}

func (a *author) writeStep() {
	a.beginStep()
	for range a.IntN(4) {
		a.editByHand()
	}
	// Straight after the install there is seldom anything to go back to.
	rolledBack := a.rollbacks && (a.chance(15) || (len(a.steps) > 2 && a.chance(70)))
	if rolledBack {
		a.rollBack()
	}
	if a.edits {
		for range a.IntN(3) {
			a.meddle()
		}
	}
	lostRecord := a.chance(20)
	if lostRecord {
		a.loseRecord()
	}
	a.changeConfig(a.IntN(5))
	if a.chance(6) {
		a.trespass()
	}
	killed := a.chance(20) || (a.edits && a.chance(15))
	if killed {
		a.changeConfig(1)
		a.kill("up", "-y", "--no-wait")
		if a.chance(30) {
			a.config = a.installed.clone()
			a.saveConfig("config: undo what the killed run was given", "")
		}
		a.changeConfig(a.IntN(2))
	}
	a.converge(runOptions{
		revertEdits: a.chance(15), faultRate: a.faultRate(), showText: a.chance(10),
		// After a kill, a rollback or the loss of a record, the oracle can't tell which addon's record lists an object.
		// Nor does it follow which addon holds an edit, or an object of two instances.
		withoutYes: !killed && !rolledBack && !lostRecord && !a.edits && !a.instances && a.chance(15),
	})
}

func (a *author) beginStep() {
	a.steps = append(a.steps, nil)
	a.earlier, a.installed = a.installed, a.config.clone()
}

func (a *author) add(kind, detail string, do func(h *history) bool) {
	last := &a.steps[len(a.steps)-1]
	*last = append(*last, action{kind, detail, do})
}

// saveConfig adds the action that brings the files to the config as it is now.
func (a *author) saveConfig(kind, detail string) {
	saved := a.config.clone()
	a.add(kind, detail, func(h *history) bool {
		h.config = saved
		return true
	})
}

func (a *author) converge(options runOptions) {
	a.add("run: plan, then "+strings.Join(options.upArguments(), " "), options.String(), func(h *history) bool {
		h.converge(options)
		return true
	})
}

func (a *author) chance(percent int) bool { return a.IntN(100) < percent }

// fresh gives a name that the script has not used yet.
func (a *author) fresh(prefix string) string {
	a.serial++
	return fmt.Sprint(prefix, a.serial)
}

// password has characters that JSON, YAML and Go's quoting each escape.
func (a *author) password() string { return fmt.Sprintf(`p<"%016x&\`, a.Uint64()) }

func pick[T any](a *author, choices ...T) T { return choices[a.IntN(len(choices))] }

func shuffled[T any](a *author, items []T) []T {
	items = slices.Clone(items)
	a.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// pickWeighted picks from a table whose rows have weights.
func pickWeighted[T any](a *author, table []T, weight func(T) int) T {
	var lots []T
	for _, row := range table {
		lots = append(lots, slices.Repeat([]T{row}, weight(row))...)
	}
	return pick(a, lots...)
}

func TestSeedGivesTheSameSteps(t *testing.T) {
	seen := map[string]bool{}
	for seed := range 20 {
		first, second := fmt.Sprint(newScript(seed).steps), fmt.Sprint(newScript(seed).steps)
		if first != second {
			t.Fatalf("seed %d gave\n%s\nand then\n%s", seed, first, second)
		}
		if seen[first] {
			t.Fatalf("seed %d repeats another", seed)
		}
		seen[first] = true
	}
}

func TestSeedsDrawEveryChangeAndEdit(t *testing.T) {
	drawn := map[string]bool{}
	for seed := 1; len(drawn) < len(changes)+len(edits) && seed <= 1000; seed++ {
		for _, a := range slices.Concat(newScript(seed).steps...) {
			if strings.HasPrefix(a.kind, "hand: ") || slices.ContainsFunc(changes, func(c change) bool { return a.kind == "config: "+c.name }) {
				drawn[a.kind] = true
			}
		}
	}
	for _, c := range changes {
		if !drawn["config: "+c.name] {
			t.Errorf("no seed draws the change %q", c.name)
		}
	}
	for _, e := range edits {
		if !drawn["hand: "+e.name] {
			t.Errorf("no seed draws the edit %q", e.name)
		}
	}
}
