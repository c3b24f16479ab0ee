package chartrepo

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"helm.sh/helm/v4/pkg/helmpath"

	"example.com/bootstrap/internal/download"
)

// repository is an entry of the file that `helm repo add` writes.
type repository struct {
	Name               string `yaml:"name"`
	URL                string `yaml:"url"`
	Username           string `yaml:"username"`
	Password           string `yaml:"password"`
	CertFile           string `yaml:"certFile"`
	KeyFile            string `yaml:"keyFile"`
	CAFile             string `yaml:"caFile"`
	PassCredentialsAll bool   `yaml:"pass_credentials_all"`
}

// fromRepository returns a chart's archive from an HTTP repository, or from the cache. version is the one in the
// index, if that had to be read.
func fromRepository(ctx context.Context, cache *download.Cache, at Location, pin download.Pin) (_ []byte, version string, _ error) {
	at.Repo = strings.TrimSuffix(at.Repo, "/")
	var archive *download.Item
	var entry indexEntry
	item := download.Item{
		Name: fmt.Sprintf("chart %s of %s", strings.TrimSpace(at.Name+" "+at.Version), at.Repo), SHA256: at.SHA256, Fixed: IsExact(at.Version),
		Pin: pin, Match: matchArchive(at.Name, at.Version, pin),
		// The index is read only when the cache doesn't have the chart.
		Open: func(ctx context.Context) (io.ReadCloser, int64, error) { return archive.Open(ctx) },
		Prepare: func(ctx context.Context) (err error) {
			archive, entry, err = locateArchive(ctx, cache, at)
			return err
		},
	}
	data, err := cache.Get(ctx, item)
	if err != nil {
		return nil, "", withLoginAdvice(err)
	}
	// Helm installs such an archive, and some repositories repackage charts without updating their index.
	isPinned := at.SHA256 != "" || len(pin.Sums) > 0
	if sum := download.Sum(data); !isPinned && entry.Digest != "" && !strings.EqualFold(strings.TrimPrefix(entry.Digest, "sha256:"), sum) {
		cache.Warn(fmt.Sprintf("%s has sha256 %s, but the repository's index gives the digest %s; set `sha256` to the one that you trust", download.Redact(item.Name), sum, entry.Digest))
	}
	return data, entry.Version, nil
}

// withLoginAdvice says how to log in, if the error is a repository's refusal.
func withLoginAdvice(err error) error {
	if status, _ := errors.AsType[download.StatusError](err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return fmt.Errorf("%w; give its password to `helm repo add --username`", err)
	}
	return err
}

// index is a repository's index.yaml, and the means to download what it lists.
type index struct {
	data            []byte
	address         *url.URL
	client          *http.Client
	login           *url.Userinfo
	passCredentials bool
}

func readIndex(ctx context.Context, cache *download.Cache, address string) (*index, error) {
	repo, err := findRepository(address)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(repo.URL)
	if err != nil {
		return nil, fmt.Errorf("the address of the repository %s is not a valid URL; a password in it must be percent-encoded", download.Redact(address))
	}
	found := &index{address: base.JoinPath("index.yaml"), login: base.User, passCredentials: repo.PassCredentialsAll}
	if found.client, err = repo.client(); err != nil {
		return nil, fmt.Errorf("the certificates of the repository %s: %w", repo.Name, err)
	}
	if repo.Username != "" {
		found.login = url.UserPassword(repo.Username, repo.Password)
	}
	found.data, err = cache.Transfer(ctx, download.URL(found.address.String(), found.client, found.login))
	return found, err
}

// locateArchive reads a repository's index, and describes the download of the chart's archive. The entry has a digest
// only if that is meant to be the archive's hash.
func locateArchive(ctx context.Context, cache *download.Cache, at Location) (_ *download.Item, entry indexEntry, _ error) {
	index, err := readIndex(ctx, cache, at.Repo)
	if err != nil {
		return nil, entry, err
	}
	if entry, err = findEntry(cache, index.data, at); err != nil {
		return nil, entry, fmt.Errorf("the repository %s: %w", download.Redact(at.Repo), err)
	}
	found := entry.URLs[0]
	address, err := index.address.Parse(found)
	if err != nil {
		return nil, entry, fmt.Errorf("the repository %s gives chart %s no valid address", download.Redact(at.Repo), at.Name)
	}
	if !download.IsURL(found) {
		address.RawQuery = cmp.Or(index.address.RawQuery, address.RawQuery) // The query may be the repository's token.
	}
	if address.Scheme == "oci" {
		in := Location{Repo: address.String(), PlainHTTP: at.PlainHTTP}
		if !strings.ContainsAny(address.Path, ":@") {
			in.Version = entry.Version
		}
		item, err := ociItem(cache, in, download.Pin{}, new(string))
		entry.Digest = "" // It may be that of the OCI manifest.
		return item, entry, err
	}
	login := index.login
	if (address.Scheme != index.address.Scheme || address.Host != index.address.Host) && !index.passCredentials {
		login = nil // An index must not be able to send the password elsewhere.
	}
	return new(download.URL(address.String(), index.client, login)), entry, nil
}

// findRepository returns Helm's settings for a repository, named by its URL or by a subchart's @name or
// alias:name. A URL that Helm doesn't know gets empty settings.
func findRepository(address string) (repository, error) {
	file := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	var config struct {
		Repositories []repository `yaml:"repositories"`
	}
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return repository{}, err
	}
	if yaml.Unmarshal(data, &config) != nil {
		return repository{}, fmt.Errorf("%s is not Helm's list of repositories", file) // The parser might quote a password.
	}
	for _, repo := range config.Repositories {
		if slices.Contains([]string{strings.TrimSuffix(repo.URL, "/"), "@" + repo.Name, "alias:" + repo.Name}, address) {
			return repo, nil
		}
	}
	if !download.IsURL(address) {
		return repository{}, fmt.Errorf("the repository %s is not one that Helm knows; run `helm repo add`", address)
	}
	return repository{URL: address}, nil
}

// client returns an HTTP client with the repository's CA and client certificate.
func (r repository) client() (*http.Client, error) {
	config := &tls.Config{}
	if r.CAFile != "" {
		pem, err := os.ReadFile(r.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate", r.CAFile)
		}
	}
	if r.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(r.CertFile, r.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return download.NewClient(config), nil
}
