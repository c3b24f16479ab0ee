package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/avast/retry-go/v4"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/graph"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/record"
)

const (
	// listFrom is the number of objects of one kind and namespace from which a list is cheaper than reading each.
	listFrom = 4
	// surveyParallelism is higher than that of writes, as metadata costs the server little.
	surveyParallelism = 64
	// surveyLimit keeps an unreadable kind from holding up the run, which may be what mends it.
	surveyLimit = 5 * time.Second
)

// survey reads the metadata of the run's objects before anything is written.
// What it can't read stays unsurveyed, and is read just before its write.
func (r *run) survey(ctx context.Context) {
	outside := map[string]*task{}
	for _, t := range r.allTasks() {
		if name := t.OutsideNamespace; name != "" && outside[name] == nil && !manifest.IsSystemNamespace(name) {
			o := manifest.NewNamespace(name, manifest.Position{})
			outside[name] = &task{Node: &graph.Node{Object: o, ID: o.ID()}}
		}
	}
	// What lies in a Namespace or CRD that is absent needs no request, so what is new to us waits for a second round.
	isInDoubt := func(t *task) bool { return t.recorded.UID == "" && len(r.holdersOf(t, outside)) > 0 }
	r.surveyAll(ctx, slices.AppendSeq(slices.DeleteFunc(r.allTasks(), isInDoubt), maps.Values(outside)))

	var second []*task
	for _, t := range r.allTasks() {
		holders := r.holdersOf(t, outside)
		if i := slices.IndexFunc(holders, isGoneOrGoing); i >= 0 {
			// An outside namespace is no proof where the kind's scope is a guess.
			t.surveyed, t.live = holders[i].live == nil && holders[i].addon != nil, nil
			t.recorded = record.Entry{}
		} else if isInDoubt(t) {
			second = append(second, t)
		}
	}
	r.surveyAll(ctx, second)
	for _, t := range r.allTasks() {
		if t.live != nil && t.live.DeletionTimestamp != nil {
			t.surveyed, t.live = false, nil
		}
	}
	r.groupAbsentees()
	r.surveyedAt = time.Now()
}

// holdersOf lists the Namespace and the CRD that an object lies in.
func (r *run) holdersOf(t *task, outside map[string]*task) (holders []*task) {
	if namespace := outside[t.OutsideNamespace]; namespace != nil {
		holders = append(holders, namespace)
	}
	for _, edge := range t.Edges {
		if first := r.taskOf[edge.To]; first.is(manifest.Namespace) || (first.is(manifest.CRD) && edge.Until == graph.Established) {
			holders = append(holders, first)
		}
	}
	return holders
}

func isGoneOrGoing(t *task) bool {
	return t.surveyed && (t.live == nil || t.live.DeletionTimestamp != nil)
}

func (r *run) surveyAll(ctx context.Context, tasks []*task) {
	type shelf struct {
		resource  *kube.Resource
		namespace string
	}
	var api *kube.API
	if briefly(ctx, func(ctx context.Context) (err error) { api, err = r.Client.API(ctx); return err }) != nil {
		return
	}
	shelves := map[shelf][]*task{}
	for _, t := range tasks {
		// Any version will do, and the manifest's may be one that this run adds.
		if resource, err := api.Resource(t.ID.GroupKind().WithVersion("")); err == nil {
			key := shelf{resource, resource.Scope(t.ID.Namespace)}
			shelves[key] = append(shelves[key], t)
		}
	}
	var reads errgroup.Group
	reads.SetLimit(surveyParallelism)
	start := func(read func(context.Context) error) { reads.Go(func() error { return briefly(ctx, read) }) }
	readEach := func(s shelf) {
		for _, t := range shelves[s] {
			if !t.surveyed {
				start(func(ctx context.Context) error { return surveyOne(ctx, s.resource, t) })
			}
		}
	}
	var listed []shelf
	for s, tasks := range shelves {
		if len(tasks) < listFrom {
			readEach(s)
			continue
		}
		listed = append(listed, s)
		start(func(ctx context.Context) error { return surveyByList(ctx, s.resource, s.namespace, tasks) })
	}
	_ = reads.Wait() // What fails stays unsurveyed.
	for _, s := range listed {
		readEach(s)
	}
	_ = reads.Wait()
}

func surveyOne(ctx context.Context, resource *kube.Resource, t *task) (err error) {
	t.live, err = resource.GetMetadata(ctx, t.ID.Namespace, t.ID.Name)
	t.surveyed = err == nil
	return err
}

func surveyByList(ctx context.Context, resource *kube.Resource, namespace string, tasks []*task) error {
	// One page only: among many more objects of others, single reads are cheaper.
	list, err := resource.Metadata(namespace).List(ctx, metav1.ListOptions{Limit: int64(500 + 4*len(tasks))})
	if err != nil {
		return err
	}
	byName := map[string]*metav1.PartialObjectMetadata{}
	for _, item := range list.Items {
		byName[item.Name] = &item
	}
	for _, t := range tasks {
		t.live = byName[t.ID.Name]
		t.surveyed = t.live != nil || list.Continue == ""
	}
	return nil
}

// briefly retries a read that the run can do without.
func briefly(ctx context.Context, read func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	backoff := kube.Backoff{Start: 20 * time.Millisecond, Cap: 200 * time.Millisecond}
	return retry.Do(func() error { return read(ctx) },
		retry.Context(ctx), retry.Attempts(8), retry.LastErrorOnly(true),
		retry.RetryIf(func(err error) bool { return !kube.IsPermanent(err) && !apierrors.IsNotFound(err) }),
		retry.DelayType(func(_ uint, err error, _ *retry.Config) time.Duration { return backoff.Next(err) }))
}
