package snapshot

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
)

const (
	// maxAge is how long an object's absence is trusted. After that someone may well have made it.
	maxAge = 2 * time.Second
	// maxRelisted is the length from which a list costs more than the reads that it spares.
	maxRelisted = 2000
)

// RecheckAbsence invalidates an absence that is too old to trust, unless a recent list confirms it.
func (e *Entry) RecheckAbsence(ctx context.Context, resource *kube.Resource, id manifest.ID) {
	if e.Absent() && time.Since(e.takenAt) > maxAge && (e.absences == nil || !e.absences.confirms(ctx, resource, id)) {
		e.Invalidate()
	}
}

// absenceCache rechecks with one list many absent objects of one kind and namespace.
type absenceCache struct {
	mu       sync.Mutex
	listedAt time.Time
	present  sets.Set[string]
	unusable bool // the list failed, or was too long
}

func (s Snapshot) shareAbsenceCaches() {
	groups := map[manifest.ID][]*Entry{}
	for n, entry := range s {
		if entry.Absent() {
			key := manifest.NewID(n.ID.GroupKind(), n.ID.Namespace, "")
			groups[key] = append(groups[key], entry)
		}
	}
	for _, entries := range groups {
		if len(entries) >= listFrom {
			shared := &absenceCache{}
			for _, entry := range entries {
				entry.absences = shared
			}
		}
	}
}

// confirms reports whether a recent list shows that the object is absent.
func (c *absenceCache) confirms(ctx context.Context, resource *kube.Resource, id manifest.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.unusable && time.Since(c.listedAt) > maxAge {
		ctx, cancel := context.WithTimeout(ctx, kube.BestEffortTimeout)
		defer cancel()
		page, err := resource.Metadata(id.Namespace).List(ctx, metav1.ListOptions{Limit: maxRelisted})
		if c.unusable = err != nil || page.Continue != ""; c.unusable {
			return false
		}
		c.listedAt, c.present = time.Now(), sets.New[string]()
		for _, item := range page.Items {
			c.present.Insert(item.Name)
		}
	}
	return !c.unusable && !c.present.Has(id.Name)
}
