package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/avast/retry-go/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bootstrap/internal/graph"
	"bootstrap/internal/kube"
	"bootstrap/internal/manifest"
	"bootstrap/internal/record"
)

const (
	// listFrom is the number of objects of one kind and namespace from which a list is cheaper than reading each.
	listFrom = 4
	// surveyLimit keeps an unreadable kind from holding up the run, which may be what mends it.
	surveyLimit = 5 * time.Second
)

// survey reads the metadata of the run's objects before anything is written.
// What it can't read stays unsurveyed, and is read just before its write.
func (r *run) survey(ctx context.Context) {
	// Namespaces and CRDs come first: what lies in one that is absent needs no request.
	var containers, contents []*task
	outside := map[string]*task{}
	for _, t := range r.allTasks() {
		if t.is(manifest.Namespace) || t.is(manifest.CRD) {
			containers = append(containers, t)
			continue
		}
		contents = append(contents, t)
		if name := t.OutsideNamespace; name != "" && outside[name] == nil && !manifest.IsSystemNamespace(name) {
			o := manifest.NewNamespace(name, manifest.Position{})
			outside[name] = &task{Node: &graph.Node{Object: o, ID: o.ID()}}
		}
	}
	r.surveyAll(ctx, slices.AppendSeq(slices.Clone(containers), maps.Values(outside)))

	contents = slices.DeleteFunc(contents, func(t *task) bool {
		holders := []*task{outside[t.OutsideNamespace]}
		for _, edge := range t.Edges {
			if first := r.taskOf[edge.To]; first.is(manifest.Namespace) || (first.is(manifest.CRD) && edge.Until == graph.Established) {
				holders = append(holders, first)
			}
		}
		for _, holder := range holders {
			if holder != nil && holder.surveyed && (holder.live == nil || holder.live.DeletionTimestamp != nil) {
				// An outside namespace is no proof where the kind's scope is a guess.
				t.surveyed = holder.live == nil && holder.addon != nil
				t.recorded = record.Entry{}
				return true
			}
		}
		return false
	})
	r.surveyAll(ctx, contents)
	for _, t := range r.allTasks() {
		if t.live != nil && t.live.DeletionTimestamp != nil {
			t.surveyed, t.live = false, nil
		}
	}
	r.surveyedAt = time.Now()
}

func (r *run) surveyAll(ctx context.Context, tasks []*task) {
	type shelf struct {
		resource  *kube.Resource
		namespace string
	}
	var api *kube.API
	if briefly(ctx, func(ctx context.Context) (err error) { api, err = r.Client.API(ctx, time.Time{}); return err }) != nil {
		return
	}
	shelves, resourceOf := map[shelf][]*task{}, map[*task]*kube.Resource{}
	for _, t := range tasks {
		// Any version will do, and the manifest's may be one that this run adds.
		if resource, err := api.Resource(t.ID.GroupKind().WithVersion("")); err == nil {
			key := shelf{resource, resource.Scope(t.ID.Namespace)}
			shelves[key], resourceOf[t] = append(shelves[key], t), resource
		}
	}
	_ = inParallel(slices.Collect(maps.Keys(shelves)), func(s shelf) error {
		if len(shelves[s]) < listFrom {
			return nil
		}
		return briefly(ctx, func(ctx context.Context) error { return surveyByList(ctx, s.resource, s.namespace, shelves[s]) })
	})
	unread := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.surveyed || resourceOf[t] == nil })
	_ = inParallel(unread, func(t *task) error {
		return briefly(ctx, func(ctx context.Context) (err error) {
			t.live, err = resourceOf[t].GetMetadata(ctx, t.ID.Namespace, t.ID.Name)
			t.surveyed = err == nil
			return err
		})
	})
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
