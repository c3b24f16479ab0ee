package templating

import (
	"cmp"
	"fmt"
	"runtime/metrics"
	"time"
)

const (
	maxMemory = 1 << 30 // bytes by which the live heap may grow during one rendering
	// maxStack is far below the size at which the runtime ends the process. A value that holds itself recurses that deep when it is printed.
	maxStack       = 100 << 20
	memoryInterval = 50 * time.Millisecond
)

// memoryInUse gives the bytes of the live heap, as of the last garbage collection, and of all stacks.
func memoryInUse() (heap, stacks uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64()
}

// watchMemory calls execute, but stops the rendering and returns if the process grows past a limit meanwhile.
// No limit on single calls can do that, as a loop may keep the results of many.
func (e *Execution) watchMemory(execute func() error) error {
	done := make(chan error, 1)
	limit := cmp.Or(e.memoryLimit, maxMemory)
	heapBefore, stacksBefore := memoryInUse()
	go func() {
		var err error
		defer func() { done <- err }() // A rendering that is stopped ends its goroutine.
		err = execute()
	}()
	ticker := time.NewTicker(memoryInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
		}
		switch heap, stacks := memoryInUse(); {
		case heap > heapBefore+limit:
			return e.abandon(fmt.Errorf("the templates take more than the limit of %d MiB of memory", limit>>20))
		case stacks > stacksBefore+maxStack:
			return e.abandon(fmt.Errorf("a function recurses past the limit of %d MiB of stack; look for a dict that holds itself", maxStack>>20))
		}
	}
}
