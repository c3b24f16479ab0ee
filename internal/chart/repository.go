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

// fromRepository returns a chart's archive from an HTTP repository, or from the cache.
func fromRepository(ctx context.Context, cache *download.Cache, at Location) ([]byte, error) {
	at.Repo = strings.TrimSuffix(at.Repo, "/")
	var archive *download.Item
	var digest string
	item := download.Item{
		Name: fmt.Sprintf("chart %s of %s", strings.TrimSpace(at.Name+" "+at.Version), at.Repo), SHA256: at.SHA256, Fixed: isExact(at.Version),
		Match: matchArchive(at.Name, at.Version),
		// The index is read only when the cache doesn't have the chart.
		Open: func(ctx context.Context) (io.ReadCloser, int64, error) { return archive.Open(ctx) },
		Prepare: func(ctx context.Context) (err error) {
			archive, digest, err = locateArchive(ctx, cache, at)
			return err
		},
	}
	data, err := cache.Get(ctx, item)
	if status, _ := errors.AsType[download.StatusError](err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return nil, fmt.Errorf("%w; give its password to `helm repo add --username`", err)
	}
	// Helm installs such an archive, and some repositories repackage charts without updating their index.
	if sum := download.Sum(data); err == nil && at.SHA256 == "" && digest != "" && !strings.EqualFold(strings.TrimPrefix(digest, "sha256:"), sum) {
		cache.Warn(fmt.Sprintf("%s has sha256 %s, but the repository's index gives the digest %s; set `sha256` to the one that you trust", download.Redact(item.Name), sum, digest))
	}
	return data, err
}

// locateArchive reads a repository's index, and describes the download of the chart's archive. digest is
// the archive's hash according to the index, if the index gives one.
func locateArchive(ctx context.Context, cache *download.Cache, at Location) (_ *download.Item, digest string, _ error) {
	repo, err := findRepository(at.Repo)
	if err != nil {
		return nil, "", err
	}
	base, err := url.Parse(repo.URL)
	if err != nil {
		return nil, "", fmt.Errorf("the address of the repository %s is not a valid URL; a password in it must be percent-encoded", download.Redact(at.Repo))
	}
	client, err := repo.client()
	if err != nil {
		return nil, "", fmt.Errorf("the certificates of the repository %s: %w", repo.Name, err)
	}
	login := base.User
	if repo.Username != "" {
		login = url.UserPassword(repo.Username, repo.Password)
	}
	address := base.JoinPath("index.yaml")
	data, err := cache.Transfer(ctx, download.URL(address.String(), client, login))
	if err != nil {
		return nil, "", err
	}
	entry, err := findEntry(cache, data, at)
	if err != nil {
		return nil, "", fmt.Errorf("the repository %s: %w", download.Redact(at.Repo), err)
	}
	found := entry.URLs[0]
	if address, err = address.Parse(found); err != nil {
		return nil, "", fmt.Errorf("the repository %s gives chart %s no valid address", download.Redact(at.Repo), at.Name)
	}
	if !download.IsURL(found) {
		address.RawQuery = cmp.Or(base.RawQuery, address.RawQuery) // The query may be the repository's token.
	}
	if address.Scheme == "oci" {
		in := Location{Repo: address.String(), PlainHTTP: at.PlainHTTP}
		if !strings.ContainsAny(address.Path, ":@") {
			in.Version = entry.Version
		}
		item, err := ociItem(cache, in)
		return item, "", err // The index's digest may be that of the OCI manifest.
	}
	if (address.Scheme != base.Scheme || address.Host != base.Host) && !repo.PassCredentialsAll {
		login = nil // An index must not be able to send the password elsewhere.
	}
	return new(download.URL(address.String(), client, login)), entry.Digest, nil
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
