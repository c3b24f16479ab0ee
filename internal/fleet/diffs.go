package fleet

import (
	"crypto/sha256"
	"encoding/json"
	"sync"

	"example.com/bootstrap/internal/event"
)

// Diffs has the plans of many clusters share their equal diffs. The upgrade of a CRD is a megabyte of them, which
// would otherwise be held once for each cluster. It is safe for concurrent use, and its zero value is ready.
type Diffs struct {
	byHash sync.Map // []event.FieldChange
}

// Share replaces each diff of a plan by an equal one that another plan has, if any.
func (d *Diffs) Share(plan *event.Plan) {
	for _, addon := range plan.Addons {
		for i, change := range addon.Changes {
			if encoded, err := json.Marshal(change.Fields); err == nil && len(change.Fields) > 0 {
				shared, _ := d.byHash.LoadOrStore(sha256.Sum256(encoded), change.Fields)
				addon.Changes[i].Fields = shared.([]event.FieldChange)
			}
		}
	}
}
