package lockfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/bootstrap/internal/download"
)

// where returns the entries that accept takes.
func where(entries []Entry, accept func(Entry) bool) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !accept(e) })
}

// preferring is where, but returns all the entries if accept takes none.
func preferring(entries []Entry, accept func(Entry) bool) []Entry {
	if preferred := where(entries, accept); len(preferred) > 0 {
		return preferred
	}
	return entries
}

// entriesFor returns the entries of a source, in any version.
func entriesFor(entries []Entry, source download.Source) []Entry {
	found := where(entries, func(e Entry) bool { return e.isFor(source) })
	return preferring(found, func(e Entry) bool { return !e.hasHiddenPart() })
}

// hasRangeOf reports whether the entry was made for what the source asks for.
func (e Entry) hasRangeOf(source download.Source) bool {
	return source.Range == "" || cmp.Or(e.Range, e.Version) == source.Range
}

// fits reports whether the entry's version is one that the source allows.
func (e Entry) fits(source download.Source) bool {
	return source.Kind != download.Chart || source.Fits(e.Version)
}

// agreesWith reports whether the entry allows the sha256 that the config gives, if that gives one.
func (e Entry) agreesWith(source download.Source) bool {
	return source.SHA256 == "" || slices.Contains(e.Sums, source.SHA256)
}

// Lookup returns the entries that pin a source of an addon: one, unless the source's address is vague. It fails if the
// lock no longer fits the config.
func (l *Lock) Lookup(addon string, source download.Source) ([]Entry, error) {
	stale := func(format string, args ...any) error {
		return fmt.Errorf("%s; run %s", fmt.Sprintf(format, args...), l.command(""))
	}
	known := entriesFor(l.entries[addon], source)
	if len(known) == 0 {
		return nil, stale("%s lacks %s for addon %s", l.Path, Describe(source), addon)
	}
	known = preferring(known, func(e Entry) bool { return e.hasRangeOf(source) })
	fitting := where(known, func(e Entry) bool { return e.fits(source) })
	if len(fitting) == 0 {
		return nil, stale("%s has %s in version %s, which does not fit %q", known[0].position, Describe(source), known[0].Version, source.Range)
	}
	agreeing := where(fitting, func(e Entry) bool { return e.agreesWith(source) })
	if len(agreeing) == 0 {
		return nil, stale("the sha256 %s contradicts %s, which has %s for %s", source.SHA256, fitting[0].position, fitting[0].Sums[0], Describe(source))
	}
	// The clusters of a fleet may have several versions, and a range that has changed since doesn't say which was its own.
	if first := agreeing[0]; !first.hasRangeOf(source) && slices.ContainsFunc(agreeing, func(e Entry) bool { return e.Version != first.Version }) {
		return nil, stale("%s has several versions of %s that fit %q, and none for that range", l.Path, Describe(source), source.Range)
	}
	return agreeing, nil
}

// Version gives the locked version of a chart. It downloads the chart only if the entries can't tell.
func (l *Lock) Version(ctx context.Context, addon string, source download.Source) (string, error) {
	entries, err := l.Lookup(addon, source)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(entries, func(e Entry) bool { return e.Version != entries[0].Version }) {
		return entries[0].Version, nil
	}
	content, err := getPinned(ctx, source, entries)
	if err != nil {
		return "", l.explain(err, addon, entries[0])
	}
	return content.Version(), nil
}

// getPinned returns the content that one of the entries pins.
func getPinned(ctx context.Context, source download.Source, entries []Entry) (download.Content, error) {
	var pins []download.Pin
	for _, e := range entries {
		i := slices.IndexFunc(pins, func(pin download.Pin) bool { return source.Kind != download.Chart || pin.Version == e.Version })
		if i < 0 {
			i, pins = len(pins), append(pins, download.Pin{Version: e.Version})
		}
		pins[i].Sums = slices.Compact(slices.Sorted(slices.Values(slices.Concat(pins[i].Sums, e.Sums))))
		pins[i].Shared = pins[i].Shared || (e.isVague() && e.isFor(source))
		pins[i].Uncertain = pins[i].Uncertain || e.isVague() || !e.isFor(source)
	}
	// Which of several versions is this address's own, the cache may know, and otherwise the server.
	for i := 0; len(pins) > 1 && i < len(pins); i++ {
		pin := pins[i]
		pin.CachedOnly = true
		if content, err := source.Get(ctx, pin); err == nil {
			return content, nil
		}
	}
	var firstErr error
	for _, pin := range pins {
		content, err := source.Get(ctx, pin)
		if !download.IsNotServed(err) {
			return content, err
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return download.Content{}, firstErr
}

// explain adds the entry and advice to the error of a source that no longer gives what is pinned.
func (l *Lock) explain(err error, addon string, pinned Entry) error {
	if changed, ok := errors.AsType[download.ChangedError](err); ok {
		what := "its content has changed"
		if pinned.isVague() {
			what = "its content has changed, or the part of its address that the lock leaves out has"
		}
		return fmt.Errorf("%w, but %s has %s, so %s; find out why, and if you trust the change, run %s",
			changed, pinned.position, strings.Join(pinned.Sums[:min(3, len(pinned.Sums))], " or "), what, l.command(addon))
	}
	if download.IsNotServed(err) && pinned.Range != "" {
		return fmt.Errorf("%w; the version is that of %s, and %s chooses another", err, pinned.position, l.command(addon))
	}
	return err
}

// Enforce gives each addon pins that refuse whatever the lock lacks. It returns nil if there is no lock.
func (l *Lock) Enforce(warn func(string)) func(addon string) download.Pins {
	return l.pins(warn, false)
}

// Prefer is Enforce for a removal, which a stale or damaged lock must not stop. What the lock has no fitting entry for
// is downloaded as if there were no lock, with a warning. Content that has changed is still refused.
func (l *Lock) Prefer(warn func(string)) func(addon string) download.Pins { return l.pins(warn, true) }

func (l *Lock) pins(warn func(string), lenient bool) func(addon string) download.Pins {
	if !l.Exists() {
		return nil
	}
	return func(addon string) download.Pins {
		return addonPins{lock: l, addon: addon, warn: warn, lenient: lenient}
	}
}

// addonPins obeys the entries of one addon.
type addonPins struct {
	lock    *Lock
	addon   string
	warn    func(string)
	lenient bool
}

func (p addonPins) Key() any {
	type key struct {
		addon   string
		lenient bool
	}
	return key{p.addon, p.lenient}
}

func (p addonPins) Has(source download.Source) bool {
	return len(entriesFor(p.lock.entries[p.addon], source)) > 0
}

func (p addonPins) Fetch(ctx context.Context, source download.Source) ([]byte, error) {
	entries, err := p.lock.Lookup(p.addon, source)
	if err != nil && p.lenient {
		p.warn(fmt.Sprintf("going on without a pin for %s: %v", Describe(source), cmp.Or(p.lock.err, err)))
	} else if err != nil {
		return nil, err
	}
	switch {
	case source.Kind == download.Git:
		warnOfGit(source, p.warn)
		return nil, nil
	case len(entries) == 0:
		content, err := source.Get(ctx, download.Pin{})
		return content.Data, err
	}
	content, err := getPinned(ctx, source, entries)
	return content.Data, p.lock.explain(err, p.addon, entries[0])
}

// namesCommit matches the address of a git repository whose ref is the full hash of a commit.
var namesCommit = regexp.MustCompile(`[?&](ref|version)=([0-9a-f]{40}|[0-9a-f]{64})(&|$)`).MatchString

func warnOfGit(source download.Source, warn func(string)) {
	if !namesCommit(source.Address) {
		warn(Describe(source) + " is a git repository, which the lock cannot pin; give its `ref` a commit's full hash, or copy it in with `kustomize localize`")
	}
}
