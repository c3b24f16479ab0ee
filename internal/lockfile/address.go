package lockfile

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/redact"
)

// A lock file is committed, so an address in it has no login and no query, and redact.Hidden in place of a secret value.
// It has no hash of those parts either, from which a weak one could be guessed. A new credential thus needs no new lock.

// anyQuery stands for whatever query an address has.
const anyQuery = "?..."

// login matches the user info of a URL, or of a git address such as user@host:path. The first group is what precedes it.
var login = regexp.MustCompile(`^([^/@]*://)?[^/]+@`)

// publicAddress takes the login, the query and the fragment out of an address.
func publicAddress(kind download.Kind, address string) string {
	if _, err := url.Parse(address); err != nil {
		address = download.Redact(address) // The password may hold characters that it should have escaped.
	}
	address, _, _ = strings.Cut(address, "#")
	address, _, hasQuery := strings.Cut(address, "?")
	if address = login.ReplaceAllString(address, "$1"); kind == download.Chart {
		address = strings.TrimSuffix(address, "/")
	}
	if hasQuery {
		address += anyQuery
	}
	return address
}

// Hide gives an address as it may be written down: with no login, query, fragment or secret value.
func Hide(kind download.Kind, address string, hideSecrets func(string) string) string {
	public := publicAddress(kind, address)
	// A secret may reach into the login or the query, and so has to be looked for before those go.
	hidden := hideSecrets(address)
	if hidden == address {
		return public
	}
	if hidden = publicAddress(kind, hidden); matches(hidden, public) {
		return hidden
	}
	return redact.Hidden
}

// matches reports whether text can be what was written as pattern, in which redact.Hidden stands for anything. Reading
// a lock file thus doesn't depend on which values are known to be secret at the time.
func matches(pattern, text string) bool {
	if !strings.Contains(pattern, redact.Hidden) {
		return pattern == text
	}
	expression := strings.ReplaceAll(regexp.QuoteMeta(pattern), regexp.QuoteMeta(redact.Hidden), ".*")
	found, err := regexp.MatchString("(?s)^"+expression+"$", text)
	return err == nil && found
}

// isFor reports whether the entry may be that of a source, in any version.
func (e Entry) isFor(source download.Source) bool {
	return e.Kind == source.Kind && matches(e.Address, publicAddress(source.Kind, source.Address)) && matches(e.Chart, source.Chart)
}

func (e Entry) hasHiddenPart() bool { return strings.Contains(e.Address+e.Chart, redact.Hidden) }

// isVague reports whether the entry stands for more than one address, apart from their logins.
func (e Entry) isVague() bool { return e.hasHiddenPart() || strings.HasSuffix(e.Address, anyQuery) }

// hasLogin reports whether an address has user info.
func hasLogin(address string) bool { return login.MatchString(address) }

// chartName gives a chart's name, with any tag, whether it has a key of its own or ends an OCI address.
func chartName(address, chart string) string { return path.Base(address + "/" + chart) }

// Describe names a source in a message.
func Describe(source download.Source) string {
	return Entry{Kind: source.Kind, Address: publicAddress(source.Kind, source.Address), Chart: source.Chart}.String()
}

// String names the entry's source.
func (e Entry) String() string {
	switch {
	case e.Chart != "":
		return "chart " + e.Chart + " of " + e.Address
	case e.Kind == download.Chart:
		return "chart " + e.Address
	}
	return e.Address
}
