package source

import (
	"context"
	"sync"

	"example.com/bootstrap/internal/sops"
)

// Shared holds what the clusters of a fleet have loaded, so that each source is fetched, decrypted and parsed once,
// and every cluster gets the same content. It is safe for concurrent use, and its zero value is ready.
type Shared struct {
	loads sync.Map // *load, by the key that Once was given
}

// load is the loading of one source.
type load struct {
	turn   chan struct{} // holds a token while a caller reads or sets the rest
	isDone bool
	value  any
	err    error
	// decrypted has the values that sops decrypted for it. Only the clusters that use the source learn them.
	decrypted *sops.Decrypter
}

// Once gives what read loads. Under Files.Shared it calls read once for each key, and callers must not change the result.
// The key must be comparable, of a type that is the caller's own, and hold all that the result depends on.
func Once[T any](files Files, key any, read func(Files) (T, error)) (zero T, _ error) {
	if files.Shared == nil {
		return read(files)
	}
	ctx := files.context()
	found, _ := files.Shared.loads.LoadOrStore(key, &load{turn: make(chan struct{}, 1)})
	l := found.(*load)
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
	if !l.isDone {
		own := files
		own.Sops = files.Sops.Fork()
		l.value, l.err = read(own)
		// A failure is kept too, or each of hundreds of clusters would wait for the same dead server.
		l.decrypted, l.isDone = own.Sops, l.err == nil || ctx.Err() == nil
	}
	files.Sops.Adopt(l.decrypted)
	return l.value.(T), l.err
}

// ForgetFailures has the sources that could not be loaded tried again.
func (s *Shared) ForgetFailures() {
	s.loads.Range(func(_, found any) bool {
		l := found.(*load)
		select {
		case l.turn <- struct{}{}:
			l.isDone = l.isDone && l.err == nil
			<-l.turn
		default: // It is in use, and so as new as a further try.
		}
		return true
	})
}
