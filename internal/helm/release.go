// Package helm keeps a Helm release for each chart, as `helm_releases` asks, and notices when Helm has taken one over.
//
// A revision is written after its objects, in one request and in its final state. What is due is always worked out
// from the cluster, so the run after a killed one needs no record of how far that got.
package helm

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/helmstore"
	"example.com/bootstrap/internal/hook"
	"example.com/bootstrap/internal/installer"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/payload"
	"example.com/bootstrap/internal/plan"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/state"
	"example.com/bootstrap/internal/wait"
)

// Keeper keeps the releases of one config.
type Keeper struct {
	Runner wait.Runner
	// State is nil for a command that only reads.
	State state.Writer
	// Writer is the config's identity.
	Writer helmstore.Writer
	// Limit is the config's `history`. An addon that is rolled back keeps the limit that its own history has.
	Limit int
	Adopt bool
}

// Release is the Helm release of one addon in one run.
type Release struct {
	addon  *graph.Addon
	record *record.Record
	// wanted is the release that the stack asks for. former is one that the record has stored, and that is to go.
	wanted, former observed

	members      []*apply.Object // the objects of its manifest
	isHandedOver bool
}

// observed is a release with its history, which is read only where it matters.
type observed struct {
	record.Release
	history helmstore.History
	// denial is why this user may not read the history.
	denial error
}

func (k Keeper) store(release record.Release) helmstore.Store {
	return helmstore.Store{Client: k.Runner.Client, Release: release.Release}
}

func (k Keeper) read(ctx context.Context, o *observed) error {
	return k.Runner.Retry(ctx, "a look at the Helm release "+o.Name, func(ctx context.Context) (err error) {
		if o.history, err = k.store(o.Release).History(ctx); kube.IsPermanent(err) {
			o.denial, err = err, nil
		}
		return err
	})
}

// Observe gives a Release for each addon of a graph, in their order. It completes the graph.Release of a stack that
// comes from a revision: whether that is a Helm release is for the record to say, and not for the past.
func (k Keeper) Observe(ctx context.Context, g *graph.Graph, records record.Set) ([]*Release, error) {
	var releases []*Release
	for _, addon := range g.Addons {
		r := &Release{addon: addon, record: records.Ensure(k.Writer.Name, addon.Name)}
		recorded := r.record.Release
		if release := addon.Release; release != nil && release.Name != "" {
			if addon.Stored != nil {
				release.Stored = recorded.Stored
			}
			if release.Stored || addon.Handover {
				r.wanted.Release = record.Release{Release: installer.Release{Name: release.Name, Namespace: addon.Namespace}, Stored: release.Stored}
			}
		}
		if recorded.Stored && recorded != r.wanted.Release {
			r.former.Release = recorded
		}
		releases = append(releases, r)
	}
	// A release that passes from one addon to another keeps its history.
	for _, r := range releases {
		if slices.ContainsFunc(releases, func(other *Release) bool { return other.wanted.Release == r.former.Release }) {
			r.former = observed{}
		}
	}
	return releases, parallel.Each(releases, func(r *Release) (err error) {
		isUnrendered := r.wanted.Name != "" && r.addon.Stored != nil // Rendering a chart is what finds out InHelm otherwise.
		if r.wanted.Stored || isUnrendered {
			err = k.read(ctx, &r.wanted)
		}
		if isUnrendered {
			r.addon.Release.InHelm = r.addon.Handover && r.wanted.history.IsTakenFrom(k.Writer)
		}
		if err == nil && r.former.Stored {
			err = k.read(ctx, &r.former)
		}
		return err
	})
}

// Decide settles which objects the release has, from the snapshot. An object that is shared is left out, or `helm uninstall` would delete it.
func (r *Release) Decide(objects []*apply.Object, round *hook.Round) {
	r.isHandedOver = round.Decision.Reason == plan.HandedOver
	r.members = slices.DeleteFunc(slices.Clone(objects), func(o *apply.Object) bool {
		switch live, owner := o.Snapshot.Metadata, o.Policy.Owner; {
		case !o.Node.IsTemplated() || o.Desired.Release.Name == "":
			return true
		case live == nil:
			return false
		case o.Desired.CreateOnly: // It is never written, and so an adoption leaves it as Helm has marked it.
			return !owner.Marked(live) && installer.ReleaseOf(live) != o.Desired.Release
		default:
			return !owner.Claims(o.Desired, live)
		}
	})
}

// digest hashes what a revision is made from. Hooks, notes and `create_only` objects may hold
// random values, so for those the hash of the chart's inputs has to do.
func (r *Release) digest() string {
	content := []byte(r.addon.Release.Inputs)
	for _, o := range r.members {
		if content = fmt.Appendln(content, o.Node.ID.Group, o.Node.ID.Kind, o.Node.ID.Name); !o.Node.CreateOnly {
			content = append(content, o.Desired.Hash...)
		}
	}
	return payload.Digest(content)
}

// isDue reports whether a run that ends in that status has a revision to write. A failure needs none if the latest has the same content.
func (k Keeper) isDue(r *Release, history helmstore.History, status common.Status) bool {
	latest := history.Latest()
	lacksSource := latest.Inputs == "" && r.addon.Release.Source != nil
	return latest.Writer != k.Writer || lacksSource || latest.Digest != r.digest() || (latest.Status != status && latest.Status != common.StatusDeployed)
}

// taken gives the release, wanted or former, whose latest revision another has written, or nil. Under `handover` that is as it should be.
func (k Keeper) taken(r *Release) *observed {
	for _, o := range []*observed{&r.wanted, &r.former} {
		if o.Stored && o.history.IsTakenFrom(k.Writer) && !r.isHandedOver {
			return o
		}
	}
	return nil
}

func (o *observed) describeLatest() string {
	latest := o.history.Latest()
	return fmt.Sprintf("%s wrote revision %d of the Helm release %s", latest.Writer, latest.Number, o.Name)
}

// IsTaken reports whether Helm has written a revision of the release after ours.
func (k Keeper) IsTaken(r *Release) bool { return k.taken(r) != nil }

// Refusal says why a release stops the whole run before its first write, or gives nil.
func (k Keeper) Refusal(r *Release) *event.Failure {
	taken := k.taken(r)
	if taken == nil || k.Adopt || r.addon.Adopt {
		return nil
	}
	return &event.Failure{
		Object: k.store(taken.Release).SecretOf(taken.history.Latest().Number).Ref(), Message: taken.describeLatest() + ", which is its latest",
		Position: new(event.Position(r.addon.Position)),
		Cause:    event.Cause{Advice: "to take the release over, and undo what that revision changed, pass --adopt; `helm get values` shows what it was given"},
	}
}
