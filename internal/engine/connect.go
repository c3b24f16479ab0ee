package engine

import (
	"context"
	"net/http/httptrace"
	"sync"

	"example.com/bootstrap/internal/record"
)

// Connect waits until the API server is up.
func (e *Engine) Connect(ctx context.Context) error {
	return e.step(ctx, "", func(ctx context.Context, w *waiter) error { return w.await(ctx, e.apiGate()) })
}

// Open is Connect and Facts, and looks at the store's Lease too unless that is nil. It writes nothing.
// A server that is up already gets all the questions in one round trip.
func (e *Engine) Open(ctx context.Context, store *record.Store) (Facts, error) {
	var facts Facts
	var readErr error
	var reads sync.WaitGroup
	defer reads.Wait()
	read := func(ctx context.Context) {
		reads.Go(func() { facts, readErr = e.Facts(ctx) })
		if store != nil {
			reads.Go(func() { store.PeekAtLease(ctx) })
		}
	}

	early, cancel := context.WithCancel(ctx)
	defer cancel()
	// Any sooner, each request would dial for itself.
	readEarly := sync.OnceFunc(func() { read(early) })
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { readEarly() }}
	api := e.apiGate()
	ask := api.look
	api.look = func(ctx context.Context) (sight, error) {
		seen, err := ask(httptrace.WithClientTrace(ctx, trace))
		if err != nil {
			cancel() // What a starting server answers may be incomplete.
		}
		return seen, err
	}
	if err := e.step(ctx, "", func(ctx context.Context, w *waiter) error { return w.await(ctx, api) }); err != nil {
		return Facts{}, err
	}
	readEarly()
	if reads.Wait(); early.Err() != nil {
		e.Client.Reset()
		read(ctx)
		reads.Wait()
	}
	return facts, readErr
}
