package mirror

import (
	"cmp"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"

	"example.com/bootstrap/internal/redact"
)

// address is an image's name, with the defaults filled in that a node would use.
type address struct {
	host, path, tag, digest string
	// secret says that a secret value is part of the name, or of the name that this one was derived from.
	secret bool
}

func parseAddress(text string, secret bool) (address, error) {
	named, err := reference.ParseNormalizedNamed(text)
	if err != nil {
		return address{}, err
	}
	named = reference.TagNameOnly(named)
	a := address{host: reference.Domain(named), path: reference.Path(named), secret: secret}
	if tagged, ok := named.(reference.Tagged); ok {
		a.tag = tagged.Tag()
	}
	if digested, ok := named.(reference.Digested); ok {
		a.digest = digested.Digest().String()
	}
	return a, nil
}

// key is the same for any two addresses that a node takes for the same image. It ignores a tag beside a digest.
func (a address) key() string {
	if a.digest != "" {
		return a.host + "/" + a.path + "@" + a.digest
	}
	return a.tagged()
}

func (a address) tagged() string { return a.host + "/" + a.path + ":" + a.tag }

// String is the name to show. A secret one is hidden whole, as the redactor would not know it once it is rewritten.
func (a address) String() string {
	switch {
	case a.secret:
		return redact.Hidden
	case a.tag != "" && a.digest != "":
		return a.tagged() + "@" + a.digest
	}
	return a.key()
}

// hideIn takes the parts of a secret name out of a message, such as one from a registry.
func (a address) hideIn(message string) string {
	if !a.secret {
		return message
	}
	hostname, _, _ := strings.Cut(a.host, ":")
	var pairs []string
	for _, part := range []string{a.host, hostname, a.path, a.digest, a.tag} {
		if part != "" {
			pairs = append(pairs, part, redact.Hidden)
		}
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

// identifier is what a registry is asked for: the digest, or else the tag.
func (a address) identifier() string { return cmp.Or(a.digest, a.tag) }

// referenceIn names a manifest of a repository by its tag or digest.
func referenceIn(repository name.Repository, identifier string) name.Reference {
	if strings.Contains(identifier, ":") {
		return repository.Digest(identifier)
	}
	return repository.Tag(identifier)
}
