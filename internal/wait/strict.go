package wait

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
)

// readyColumns holds the kinds whose CRD prints a column named Ready. A nil one holds none.
type readyColumns map[schema.GroupVersionKind]bool

// readReadyColumns asks for the columns of each custom kind among the nodes. A kind that the user may not read has none.
func (w *Waiter) readReadyColumns(ctx context.Context, giveUp <-chan struct{}, nodes []*graph.Node) (readyColumns, error) {
	samples := map[schema.GroupVersionKind]*graph.Node{}
	for _, n := range nodes {
		if !health.NeedsStatus(n.Unstructured) {
			samples[n.GroupVersionKind()] = n
		}
	}
	var mu sync.Mutex
	found := readyColumns{}
	return found, parallel.Each(slices.Collect(maps.Values(samples)), func(n *graph.Node) error {
		return w.AwaitUntil(ctx, giveUp, Gate{What: "a look at " + n.ID.String(), Node: n, Check: func(ctx context.Context) (Status, error) {
			resource, err := servedResource(ctx, w.client, n)
			if resource == nil {
				return Open, err
			}
			columns, err := resource.Columns(ctx, n.ID.Namespace, n.ID.Name)
			if apierrors.IsForbidden(err) || kube.IsObjectNotFound(err) {
				return Open, nil
			}
			mu.Lock()
			defer mu.Unlock()
			found[n.GroupVersionKind()] = slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, "Ready") })
			return Open, err
		}})
	})
}

func (c readyColumns) judge(n *graph.Node, live *unstructured.Unstructured) health.Verdict {
	return health.JudgeStrictly(live, c[n.GroupVersionKind()])
}

// worthALook leaves out the nodes that are ready for want of a status.
func (c readyColumns) worthALook(nodes []*graph.Node, hasNoStatus func(*graph.Node) bool) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool {
		return hasNoStatus(n) && !c[n.GroupVersionKind()] && !health.NeedsStatus(n.Unstructured)
	})
}

// notReady looks once at the nodes' objects, and says of each that is not ready why.
func (c readyColumns) notReady(ctx context.Context, client *kube.Client, nodes []*graph.Node, hasNoStatus func(*graph.Node) bool) map[*graph.Node]event.Failure {
	found := map[*graph.Node]event.Failure{}
	for n, verdict := range survey(ctx, client, c.worthALook(nodes, hasNoStatus), c.judge) {
		if verdict.State != health.Ready {
			found[n] = failure.At(n, event.Failure{Message: verdict.Reason})
		}
	}
	return found
}

// StrictNodes picks out the confirmed nodes whose objects exist and are awaited only under `strict_readiness`.
func (t Tracker) StrictNodes(nodes []*graph.Node) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool {
		return t[n].State() != Confirmed || t[n].Written().UID == "" || !health.HasStrictReadiness(n.Unstructured)
	})
}

func (t Tracker) hasNoStatus(n *graph.Node) bool {
	return t[n].Written().HasNoStatus && t[n].Written().At.IsZero() // A controller may have answered a write since.
}

// NotReady looks once at the StrictNodes among the nodes, and says of each that reports itself not ready why.
// It leaves out what it can't read.
func (t Tracker) NotReady(ctx context.Context, client *kube.Client, nodes []*graph.Node) map[*graph.Node]event.Failure {
	return readyColumns(nil).notReady(ctx, client, t.StrictNodes(nodes), t.hasNoStatus)
}

// NotReady is Tracker.NotReady for a command that writes nothing. The nodes must all have strict readiness. Under strict,
// an object that lacks the status that its CRD promises is not ready either.
func (w *Waiter) NotReady(ctx context.Context, nodes []*graph.Node, strict bool, hasNoStatus func(*graph.Node) bool) (_ map[*graph.Node]event.Failure, err error) {
	var columns readyColumns
	if strict {
		if columns, err = w.readReadyColumns(ctx, nil, nodes); err != nil {
			return nil, err
		}
	}
	return columns.notReady(ctx, w.client, nodes, hasNoStatus), nil
}

// AwaitStrictly waits until the StrictNodes among the nodes are ready. One look settles most, so only the rest are watched.
func (k Gatekeeper) AwaitStrictly(ctx context.Context, nodes []*graph.Node) error {
	nodes = k.Tracker.StrictNodes(nodes)
	columns, err := k.Waiter.readReadyColumns(ctx, k.GiveUp, nodes)
	if err != nil {
		return err
	}
	nodes = columns.worthALook(nodes, k.Tracker.hasNoStatus)
	verdicts := survey(ctx, k.Waiter.client, nodes, columns.judge)
	waits, ctx := errgroup.WithContext(ctx)
	for _, n := range nodes {
		if verdicts[n].State == health.Ready {
			continue
		}
		g := ForVerdict(k.Waiter.client, n, k.Tracker[n].Written(), func(_ context.Context, live *unstructured.Unstructured) health.Verdict {
			return columns.judge(n, live)
		})
		g.Grouped = n.ID.GroupKind() != manifest.Service
		waits.Go(func() error { return k.Await(ctx, g) })
	}
	return waits.Wait()
}
