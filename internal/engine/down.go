package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/spelling"
)

// ErrDeclined says that the user did not agree to the deletions.
var ErrDeclined = errors.New("nothing was removed")

// DownOptions say what to remove.
type DownOptions struct {
	Addons   []string // all that are recorded, if empty
	Purge    bool
	Confirm  Confirm  // nil means yes
	Farewell Farewell // nil runs no hooks
}

// Down removes addons by their records alone, so their definitions need not exist any more.
func (e *Engine) Down(ctx context.Context, store *record.Store, options DownOptions) (*event.Summary, error) {
	return e.withBooks(ctx, store, func(ctx context.Context, b *books) (*event.Summary, error) {
		recorded := slices.Sorted(maps.Keys(b.records))
		for _, addon := range options.Addons {
			// No error: a `down` that was killed just before its end must be safe to rerun.
			if b.records[addon] == nil {
				e.tell(event.TypeWarning, "", nil, "addon %q is not installed%s", addon, spelling.Hint(addon, recorded))
			}
		}
		var removals []*removal
		for _, rec := range b.sorted() {
			entries := slices.DeleteFunc(rec.Sorted(), func(entry record.Entry) bool { return entry.Kept && !options.Purge })
			if len(entries) > 0 && (len(options.Addons) == 0 || slices.Contains(options.Addons, rec.Addon)) {
				removals = append(removals, &removal{record: rec, entries: entries, whole: true, asked: true})
			}
		}
		summary := &event.Summary{}
		if len(removals) == 0 {
			e.tell(event.TypeInfo, "", nil, "nothing to remove")
			return summary, nil
		}
		m := e.newRemover(b, removals)
		m.purge, m.farewell = options.Purge, options.Farewell
		m.warnOfDependents()
		if options.Confirm != nil && !options.Confirm(ctx, deletions(removals, options.Purge)) {
			return nil, errors.Join(ctx.Err(), ErrDeclined)
		}
		if options.Purge {
			if err := e.step(ctx, "", m.addOtherConfigs); err != nil {
				return nil, err
			}
		}
		m.remove(ctx, summary)
		return summary, nil
	})
}

func (m *remover) addOtherConfigs(ctx context.Context, w *waiter) error {
	return w.insist(ctx, "the records of other configs", func(ctx context.Context) error {
		others, err := m.books.store.LoadOthers(ctx)
		m.staying = append(m.staying, others...)
		return err
	})
}

func (m *remover) warnOfDependents() {
	for _, rest := range m.staying {
		for _, rm := range m.removals {
			if rest.Installed() && slices.Contains(m.books.records[rest.Addon].After, rm.record.Addon) {
				m.tell(event.TypeWarning, rm.record.Addon, nil, "addon %s depends on it, and stays", rest.Addon)
			}
		}
	}
}
