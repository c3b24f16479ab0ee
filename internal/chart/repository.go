package chart

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"helm.sh/helm/v4/pkg/helmpath"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/spelling"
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

// indexEntry is one version of a chart in a repository's index.yaml.
type indexEntry struct {
	Version string   `yaml:"version"`
	URLs    []string `yaml:"urls"`
}

// fromRepository returns a chart's archive from an HTTP repository, or from the cache.
func fromRepository(ctx context.Context, cache *download.Cache, at Location) ([]byte, error) {
	at.Repo = strings.TrimSuffix(at.Repo, "/")
	var archive *download.Item
	item := download.Item{
		Name: fmt.Sprintf("chart %s of %s", strings.TrimSpace(at.Name+" "+at.Version), at.Repo), SHA256: at.SHA256, Fixed: isExact(at.Version),
		Match: matchArchive(at.Name, at.Version),
		// The index is read only when the cache doesn't have the chart.
		Open: func(ctx context.Context) (io.ReadCloser, int64, error) { return archive.Open(ctx) },
		Prepare: func(ctx context.Context) (err error) {
			archive, err = locateArchive(ctx, cache, at)
			return err
		},
	}
	data, err := cache.Get(ctx, item)
	if status, _ := errors.AsType[download.StatusError](err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return nil, fmt.Errorf("%w; give its password to `helm repo add --username`", err)
	}
	return data, err
}

// locateArchive reads a repository's index, and describes the download of the chart's archive.
func locateArchive(ctx context.Context, cache *download.Cache, at Location) (*download.Item, error) {
	repo, err := findRepository(at.Repo)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(repo.URL)
	if err != nil {
		return nil, fmt.Errorf("the address of the repository %s is not a valid URL; a password in it must be percent-encoded", download.Redact(at.Repo))
	}
	client, err := repo.client()
	if err != nil {
		return nil, fmt.Errorf("the certificates of the repository %s: %w", repo.Name, err)
	}
	login := base.User
	if repo.Username != "" {
		login = url.UserPassword(repo.Username, repo.Password)
	}
	address := base.JoinPath("index.yaml")
	data, err := cache.Transfer(ctx, download.URL(address.String(), client, login))
	if err != nil {
		return nil, err
	}
	found, err := findEntry(cache, data, at)
	if err != nil {
		return nil, fmt.Errorf("the repository %s: %w", download.Redact(at.Repo), err)
	}
	if address, err = address.Parse(found); err != nil {
		return nil, fmt.Errorf("the repository %s gives chart %s no valid address", download.Redact(at.Repo), at.Name)
	}
	if !download.IsURL(found) {
		address.RawQuery = cmp.Or(base.RawQuery, address.RawQuery) // The query may be the repository's token.
	}
	if address.Scheme == "oci" {
		return ociItem(cache, Location{Repo: address.String(), PlainHTTP: at.PlainHTTP})
	}
	if (address.Scheme != base.Scheme || address.Host != base.Host) && !repo.PassCredentialsAll {
		login = nil // An index must not be able to send the password elsewhere.
	}
	return new(download.URL(address.String(), client, login)), nil
}

// findEntry returns the address that an index.yaml gives for the wanted version of a chart.
func findEntry(cache *download.Cache, data []byte, at Location) (address string, _ error) {
	var index struct {
		Entries map[string]yaml.Node `yaml:"entries"`
	}
	if yaml.Unmarshal(data, &index) != nil || index.Entries == nil {
		return "", errors.New("its index.yaml is not that of a chart repository")
	}
	var entries []indexEntry
	if node, listed := index.Entries[at.Name]; !listed || node.Decode(&entries) != nil {
		return "", download.NotServed(fmt.Errorf("it has no chart %q%s", at.Name, spelling.Hint(at.Name, slices.Collect(maps.Keys(index.Entries)))))
	}
	addresses := map[string]string{}
	for _, entry := range entries {
		if len(entry.URLs) > 0 {
			addresses[entry.Version] = entry.URLs[0]
		}
	}
	version, err := resolveVersion(cache, at.Name, slices.Collect(maps.Keys(addresses)), at.Version)
	if err != nil {
		return "", fmt.Errorf("chart %s: %w", at.Name, err)
	}
	return addresses[version], nil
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
