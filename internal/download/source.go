package download

import (
	"context"
	"fmt"
	"slices"
)

// Kind is what a Source's address leads to.
type Kind int

// The kinds of sources.
const (
	File  Kind = iota // a URL, which may be that of a chart's archive
	Chart             // a chart in a repository or a registry
	Git               // a repository that kustomize clones
)

// Source is something remote, as a config names it. It is what a lock file has an entry for.
type Source struct {
	Kind    Kind
	Address string // the URL, or the chart's repository; it may hold credentials
	Chart   string // the chart's name, unless Address ends in it
	Range   string // the version or the range that the config asks for
	SHA256  string // what the config says that the content must hash to, if it does

	// Fits reports whether a chart's version is in Range.
	Fits func(version string) bool
	// Accepts, if set, says whether the content will be used. If it won't, it is not worth a pin.
	Accepts func(content []byte) bool
	// Get returns the content. With the zero Pin, that is whatever the config allows.
	Get func(context.Context, Pin) (Content, error)
}

// Content is what a Source has given.
type Content struct {
	Data []byte
	// Version gives a chart's version, which may take unpacking it. It is nil for anything else.
	Version func() string
}

// Pin narrows a Source to what a lock file allows.
type Pin struct {
	Version string   // takes the place of a chart's range
	Sums    []string // the content must hash to one of these, if there are any
	// Uncertain says that Sums may have come from another address. The server is then asked, unless the cache got
	// the content from this one.
	Uncertain bool
	// Shared says that Sums stand for several addresses, such as those of a fleet's clusters. What the cache got from
	// another is then never used, even if the server can't be asked.
	Shared bool
	// Confirmed says that this address has just served Sums for a range, which the cache then notes for Version too.
	Confirmed bool
	// CachedOnly allows only content that the cache got from this address.
	CachedOnly bool
	// Refresh downloads even what the cache has, unless it is Offline.
	Refresh bool
}

// Pins stands between one addon and its downloads, to obey or to write a lock file.
type Pins interface {
	// Fetch returns a source's content. A Git source has none, and is only checked.
	Fetch(context.Context, Source) ([]byte, error)
	// Has reports whether the source has a pin that will be obeyed.
	Has(Source) bool
	// Key is a comparable value. Of one project's Pins, those with the same Key treat every source alike.
	Key() any
}

// With returns a cache that shares all with c, and sends each Fetch through pins.
func (c *Cache) With(pins Pins) *Cache {
	return &Cache{Dir: c.Dir, Offline: c.Offline, MustStore: c.MustStore, Info: c.Info, Warn: c.Warn, Pins: pins, PerLogin: c.PerLogin, parent: c}
}

// Fetch returns a source's content, as the cache's Pins allow.
func (c *Cache) Fetch(ctx context.Context, source Source) ([]byte, error) {
	if c.Pins != nil {
		return c.Pins.Fetch(ctx, source)
	}
	content, err := source.Get(ctx, Pin{})
	return content.Data, err
}

// File describes the content at a URL, which must have the sha256 sum unless that is empty.
func (c *Cache) File(address, sum string) Source { return c.file(address, sum, false) }

// FixedFile is File for an address that always stands for the same content, and so is downloaded once.
func (c *Cache) FixedFile(address string) Source { return c.file(address, "", true) }

func (c *Cache) file(address, sum string, fixed bool) Source {
	return Source{Kind: File, Address: address, SHA256: sum, Get: func(ctx context.Context, pin Pin) (Content, error) {
		item := URL(address, nil, nil)
		item.SHA256, item.Fixed, item.Pin = sum, fixed, pin
		// Only the server can tell whether a new address serves the content that an old one did.
		item.Match = func([]byte) (bool, error) { return false, nil }
		data, err := c.Get(ctx, item)
		return Content{Data: data}, err
	}}
}

// Pinned returns the content of a File. If nothing pins it, Pinned warns and names the sum to pin.
func (c *Cache) Pinned(ctx context.Context, file Source) ([]byte, error) {
	data, err := c.Fetch(ctx, file)
	if err == nil && file.SHA256 == "" && c.Pins == nil {
		c.Warn(fmt.Sprintf("%s is not pinned, so it can change between runs; its sha256 is %s", Redact(file.Address), Sum(data)))
	}
	return data, err
}

// ChangedError says that a server has sent content which the Pin does not allow.
type ChangedError struct {
	Name string // with no password
	Sum  string
}

func (e ChangedError) Error() string { return fmt.Sprintf("%s has sha256 %s", e.Name, e.Sum) }

// allows reports whether content with that sum may be used.
func (p Pin) allows(sum string) bool { return len(p.Sums) == 0 || slices.Contains(p.Sums, sum) }
