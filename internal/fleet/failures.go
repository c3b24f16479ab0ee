package fleet

import (
	"encoding/json"
	"slices"

	"example.com/bootstrap/internal/event"
)

// Failures gathers the failures of many clusters. One that several have, such as a mistake in a shared layer, stands once.
// The zero value is ready.
type Failures struct {
	List  []event.Failure
	index map[string]int
}

// Add adds the failures of one cluster.
func (f *Failures) Add(cluster string, failures ...event.Failure) {
	if f.index == nil {
		f.index = map[string]int{}
	}
	for _, failure := range failures {
		key, _ := json.Marshal(failure) // It is plain data.
		i, isKnown := f.index[string(key)]
		if !isKnown {
			i, f.List = len(f.List), append(f.List, failure)
			f.index[string(key)] = i
		}
		if !slices.Contains(f.List[i].Clusters, cluster) {
			f.List[i].Clusters = append(f.List[i].Clusters, cluster)
		}
	}
}
