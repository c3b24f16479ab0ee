package engine

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/apply"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

// mostRelisted is the length from which a list costs more than the reads that it spares.
const mostRelisted = 2000

// recheck drops what the survey saw of an object, unless that can still be trusted. Someone may have made the object since.
func (r *run) recheck(ctx context.Context, t *task, resource *kube.Resource) {
	switch {
	case t.isWrittenUnread():
	case t.CreateOnly:
		t.surveyed = false // Even a moment ago is too long to risk.
	case t.surveyed && time.Since(r.surveyedAt) > longWait:
		t.surveyed = t.absentees != nil && t.absentees.lacks(ctx, resource, t.ID)
	}
}

// isWrittenUnread marks an object that the survey didn't find, and whose write can itself check that it is still absent.
func (t *task) isWrittenUnread() bool {
	return t.surveyed && t.live == nil && apply.CanWriteIfAbsent(t.desired)
}

// absentees are many objects of one kind and namespace that the survey didn't find. One list rechecks them all.
type absentees struct {
	mu       sync.Mutex
	listedAt time.Time
	present  map[string]bool
	useless  bool
}

func (r *run) groupAbsentees() {
	groups := map[manifest.ID][]*task{}
	for _, t := range r.allTasks() {
		if t.surveyed && t.live == nil {
			key := manifest.NewID(t.ID.GroupKind(), t.ID.Namespace, "")
			groups[key] = append(groups[key], t)
		}
	}
	for _, tasks := range groups {
		if len(tasks) >= listFrom {
			shared := &absentees{}
			for _, t := range tasks {
				t.absentees = shared
			}
		}
	}
}

// lacks reports whether a recent list shows that the object is absent.
func (a *absentees) lacks(ctx context.Context, resource *kube.Resource, id manifest.ID) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.useless && time.Since(a.listedAt) > longWait {
		ctx, cancel := context.WithTimeout(ctx, surveyLimit)
		defer cancel()
		list, err := resource.Metadata(id.Namespace).List(ctx, metav1.ListOptions{Limit: mostRelisted})
		if a.useless = err != nil || list.Continue != ""; a.useless {
			return false
		}
		a.listedAt, a.present = time.Now(), map[string]bool{}
		for _, item := range list.Items {
			a.present[item.Name] = true
		}
	}
	return !a.useless && !a.present[id.Name]
}
