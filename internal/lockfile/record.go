package lockfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/Masterminds/semver/v3"

	"example.com/bootstrap/internal/download"
)

// Recorder makes the entries of the next lock file out of what the addons download. It is safe for concurrent use.
type Recorder struct {
	lock    *Lock
	earlier *Lock // has the pins to keep
	updates func(addon string) bool
	warn    func(string)

	mu   sync.Mutex
	uses []use
	// fresh has the downloads that went past the cache, so that all who name a source at once get the same.
	fresh map[sourceKey]func() (download.Content, error)
}

// use is what a source gave to an addon.
type use struct {
	addon        string
	source       download.Source
	version, sum string
}

type sourceKey struct {
	kind                           download.Kind
	address, chart, wanted, sha256 string
}

// Record starts a lock file that keeps the pins of l, except for those of the addons that updates accepts. If l
// doesn't exist, it keeps those of an earlier -c file.
func (l *Lock) Record(updates func(addon string) bool, warn func(string)) *Recorder {
	r := &Recorder{lock: l, earlier: l, updates: updates, warn: warn, fresh: map[sourceKey]func() (download.Content, error){}}
	if l.beneath != nil {
		r.earlier = l.beneath
	}
	return r
}

// Pins returns what records the downloads of an addon.
func (r *Recorder) Pins(addon string) download.Pins { return addonRecorder{r, addon} }

type addonRecorder struct {
	recorder *Recorder
	addon    string
}

func (a addonRecorder) Key() any { return a }

func (a addonRecorder) Has(source download.Source) bool {
	return len(a.recorder.kept(a.addon, source)) > 0
}

func (a addonRecorder) Fetch(ctx context.Context, source download.Source) ([]byte, error) {
	r, u := a.recorder, use{addon: a.addon, source: source}
	var content download.Content
	if source.Kind == download.Git {
		warnOfGit(source, r.warn)
	} else {
		var err error
		if content, err = r.get(ctx, a.addon, source); err != nil || (source.Accepts != nil && !source.Accepts(content.Data)) {
			return content.Data, err
		}
		if u.sum = download.Sum(content.Data); content.Version != nil {
			u.version = content.Version()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.uses = append(r.uses, u)
	return content.Data, nil
}

// kept returns the earlier entries that go on pinning a source.
func (r *Recorder) kept(addon string, source download.Source) []Entry {
	if r.updates(addon) && source.SHA256 == "" { // A sha256 in the config leaves nothing to update.
		return nil
	}
	if found, err := r.earlier.Lookup(addon, source); err == nil {
		return found
	}
	usable := func(e Entry) bool { return e.Kind == source.Kind && e.fits(source) && e.agreesWith(source) }
	// A chart stays at its version when its range changes, and when it moves to a mirror.
	if source.Kind == download.Chart {
		name := chartName(publicAddress(source.Kind, source.Address), source.Chart)
		found := where(r.earlier.entries[addon], func(e Entry) bool { return usable(e) && (e.isFor(source) || chartName(e.Address, e.Chart) == name) })
		found = preferring(found, func(e Entry) bool { return e.isFor(source) })
		if found = preferring(found, func(e Entry) bool { return e.hasRangeOf(source) }); len(found) > 0 {
			return []Entry{slices.MaxFunc(found, byVersion)}
		}
	}
	// An addon that is renamed, or is a second instance, takes the pins that are there.
	for _, other := range slices.Sorted(maps.Keys(r.earlier.entries)) {
		found := where(r.earlier.entries[other], func(e Entry) bool { return usable(e) && e.isFor(source) && e.hasRangeOf(source) && !e.isVague() })
		if len(found) > 0 && !r.updates(other) {
			return found
		}
	}
	return nil
}

func byVersion(a, b Entry) int {
	first, firstErr := semver.NewVersion(a.Version)
	second, secondErr := semver.NewVersion(b.Version)
	if firstErr != nil || secondErr != nil {
		return 0
	}
	return first.Compare(second)
}

// get returns the content that the next lock file will pin.
func (r *Recorder) get(ctx context.Context, addon string, source download.Source) (download.Content, error) {
	kept := r.kept(addon, source)
	// Such an address may be a new one that looks like an old one. checkReplaced tells that from a change.
	mayBeNew := source.Kind == download.File && (hasLogin(source.Address) || slices.ContainsFunc(kept, Entry.isVague))
	if len(kept) > 0 && !mayBeNew {
		content, err := getPinned(ctx, source, kept)
		// Another repository that lacks the version is no mirror, but a new source.
		if _, changed := errors.AsType[download.ChangedError](err); changed || kept[0].isFor(source) || !download.IsNotServed(err) {
			return content, r.lock.explain(err, addon, kept[0])
		}
	}
	content, err := r.download(ctx, source)
	if err != nil || source.Kind != download.Chart {
		return content, err
	}
	return content, r.checkVersion(addon, source, content)
}

// download returns what the server has today.
func (r *Recorder) download(ctx context.Context, source download.Source) (download.Content, error) {
	key := sourceKey{source.Kind, source.Address, source.Chart, source.Range, source.SHA256}
	r.mu.Lock()
	get := r.fresh[key]
	if get == nil {
		get = sync.OnceValues(func() (download.Content, error) {
			content, err := source.Get(ctx, download.Pin{Refresh: source.SHA256 == ""})
			if err == nil && source.Kind == download.Chart {
				// The next run asks for this version and not for the range, and must find that in the cache too.
				_, err = source.Get(ctx, download.Pin{Version: content.Version(), Sums: []string{download.Sum(content.Data)}, Confirmed: true})
			}
			return content, err
		})
		r.fresh[key] = get
	}
	r.mu.Unlock()
	return get()
}

// checkVersion refuses a chart that some entry has with other bytes under the same version. Under an update it warns.
func (r *Recorder) checkVersion(addon string, source download.Source, content download.Content) error {
	version, sum := content.Version(), download.Sum(content.Data)
	if source.SHA256 != "" {
		return nil
	}
	for _, owner := range append([]string{addon}, slices.Sorted(maps.Keys(r.earlier.entries))...) {
		same := where(r.earlier.entries[owner], func(e Entry) bool {
			return e.isFor(source) && e.Version == version && (owner == addon || !e.isVague())
		})
		switch {
		case len(same) == 0:
			continue
		case slices.ContainsFunc(same, func(e Entry) bool { return slices.Contains(e.Sums, sum) }):
		case r.updates(addon):
			r.warn(fmt.Sprintf("%s has changed under the same version %s: its sha256 was %s, and is now %s", Describe(source), version, same[0].Sums[0], sum))
		default:
			return r.lock.explain(download.ChangedError{Name: Describe(source) + " in version " + version, Sum: sum}, addon, same[0])
		}
		break
	}
	return nil
}

// Addresses lists the addresses and the charts' names that the addons have used so far, with their credentials.
func (r *Recorder) Addresses() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var addresses []string
	for _, u := range r.uses {
		addresses = append(addresses, u.source.Address+"/"+u.source.Chart)
	}
	return slices.Compact(slices.Sorted(slices.Values(addresses)))
}

// Entries returns what has been recorded, with no credential or secret value. The idle addons, which were not read,
// keep their earlier entries.
func (r *Recorder) Entries(idle []string, hideSecrets func(string) string) (Entries, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := Entries{}
	for _, addon := range idle {
		entries[addon] = slices.Clone(r.earlier.entries[addon])
	}
	for _, u := range r.uses {
		e := Entry{Kind: u.source.Kind, Address: Hide(u.source.Kind, u.source.Address, hideSecrets), Chart: hideSecrets(u.source.Chart), Version: u.version}
		if u.sum != "" {
			e.Sums = []string{u.sum}
		}
		if u.source.Range != u.version {
			e.Range = u.source.Range
		}
		entries.add(u.addon, e)
	}
	return entries, r.checkReplaced()
}

// checkReplaced refuses new content from a URL whose entry leaves a part of it out, unless all that the entry pins is
// still served. Only then is the URL certainly a further one, and not one whose content has changed.
func (r *Recorder) checkReplaced() error {
	served := map[string]bool{}
	for _, u := range r.uses {
		served[u.addon+" "+u.sum] = true
	}
	problems := map[string]error{}
	for _, u := range r.uses {
		if u.source.Kind != download.File || u.source.SHA256 != "" {
			continue
		}
		kept := r.kept(u.addon, u.source)
		if slices.ContainsFunc(kept, func(e Entry) bool { return slices.Contains(e.Sums, u.sum) }) {
			continue
		}
		for _, e := range kept {
			if slices.ContainsFunc(e.Sums, func(sum string) bool { return !served[u.addon+" "+sum] }) {
				err := r.lock.explain(download.ChangedError{Name: Describe(u.source), Sum: u.sum}, u.addon, e)
				problems[err.Error()] = err
			}
		}
	}
	var sorted []error
	for _, text := range slices.Sorted(maps.Keys(problems)) {
		sorted = append(sorted, problems[text])
	}
	return errors.Join(sorted...)
}
