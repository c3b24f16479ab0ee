package plan

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

// inputs are the arguments of all the decisions on one object.
type inputs struct {
	object, hook *Desired
	entry        record.Entry
	live         Live
	policy       Policy
	removal      *Removal
	deletion     DeletionPolicy
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// some picks each choice with a chance of one in four.
func some[T any](r *rand.Rand, choices ...T) (picked []T) {
	for _, choice := range choices {
		if r.IntN(4) == 0 {
			picked = append(picked, choice)
		}
	}
	return picked
}

// randomInputs gives equal inputs, which share no memory, for the same seed.
func randomInputs(seed uint64) inputs {
	r := rand.New(rand.NewPCG(seed, 0))
	coin := func() bool { return pick(r, true, false) }
	kind := pick(r, manifest.ConfigMap, manifest.Service, manifest.Job, manifest.Pod, manifest.Node, widget,
		manifest.CRD, manifest.Namespace, manifest.Claim, manifest.Volume)
	in := inputs{
		object: desired(kind, some(r, createOnly, recreate, adopt, fromChart, implied, ownUID("uid"), content(field("10.0.0.2", "spec", "clusterIP")))...),
		hook:   hook(kind, some[option](r, createOnly, beforeCreation, onSuccess, onFailure)...),
		entry:  pick(r, unrecorded, asWritten, asWritten, outdated, asShared, record.Entry{Completed: "addon hash"}),
		policy: Policy{Owner: pick(r, demo, demo, demo, plainApply), Addon: "app", Handover: coin(), InHelm: coin()},
	}
	in.entry.ID = id(kind, "x")
	edits := append(some(r, terminating, keepPolicy, withUID("new"), annotated(RoundAnnotation, "now"), field([]any{"v1"}, "status", "storedVersions")),
		pick(r, ours, ours, ours, applied, helms, otherConfig, writtenBy("kubectl"), all()))
	switch r.IntN(8) {
	case 0:
		in.live.Forbidden = coin()
	case 1, 2:
		in.live = metadataOnly(edits...)
	default: // A status and a rejection are known only along with the whole object.
		in.live = whole(edits...)
		for _, change := range some(r, drifted, failed, immutable) {
			in.live = change(in.live)
		}
	}
	in.removal = &Removal{Record: recordOf("app", in.entry), Entries: []record.Entry{in.entry}, Whole: coin(), Requested: coin(), LosesCNI: coin()}
	in.removal.Record.Handover, in.removal.Record.Chart.DeleteHooks = coin(), some(r, manifest.PreDelete)
	in.deletion = DeletionPolicy{Owner: demo, Purge: coin(), Staying: some(r, recordOf("db", in.entry))}
	return in
}

func TestEveryDecisionKeepsTheInvariants(t *testing.T) {
	holdsData := map[schema.GroupKind]bool{manifest.CRD: true, manifest.Namespace: true, manifest.Claim: true, manifest.Volume: true}
	seen := map[Operation]bool{}
	for seed := range uint64(3000) {
		in := randomInputs(seed)
		onObject := map[string]Decision{
			"Decide":            Decide(in.object, in.entry, in.live, in.policy),
			"DecideHook":        DecideHook(in.hook, in.live, demo),
			"DecideHookCleanup": DecideHookCleanup(in.hook, in.live.Failed),
			"DecideDeletion":    DecideDeletion(in.removal, in.entry, in.live, in.deletion),
		}
		for name, d := range onObject {
			mayDeleteData := name == "DecideDeletion" && (in.deletion.Purge || in.live.isTerminating())
			if (d.Operation == Delete || d.Operation == Recreate) && holdsData[in.entry.GroupKind()] && !mayDeleteData {
				t.Fatalf("seed %d: %s deletes a %s: %+v", seed, name, in.entry.Kind, d)
			}
			if d.Operation == ReadWhole && (in.live.Object == nil || in.live.Whole() != nil) {
				t.Fatalf("seed %d: %s asks for a read that can show nothing more", seed, name)
			}
		}

		decisions := onObject
		decisions["DecideRound"] = DecideRound("hash", record.Chart{Inputs: in.entry.Hash}, ChartObjects{AnyMissing: in.live.Object == nil}, in.policy)
		decisions["DecideDeleteHooks"] = DecideDeleteHooks(in.removal)
		decisions["DecidePrune"] = DecidePrune(in.removal, PrunePolicy{Prune: in.removal.Requested, WholeAddons: in.deletion.Purge})
		decisions["DecideCNISwap"] = DecideCNISwap(CNISwap{Old: in.entry.ID}, in.live)
		for name, d := range decisions {
			seen[d.Operation] = true
			if d.Operation == "" || d.Reason == "" || (d.Operation == Refuse && (d.Message == "" || d.Advice == "")) {
				t.Fatalf("seed %d: %s gives an incomplete decision: %+v", seed, name, d)
			}
		}
		if !reflect.DeepEqual(in, randomInputs(seed)) {
			t.Fatalf("seed %d: a decision has modified its inputs", seed)
		}
	}
	for _, operation := range []Operation{Leave, Skip, Create, Update, Recreate, Refuse, AwaitDeletion, ReadWhole, Run, Delete, Keep, Forget} {
		if !seen[operation] {
			t.Errorf("no input led to %q, so the invariants were not checked for it", operation)
		}
	}
}
