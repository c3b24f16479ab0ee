package source

import (
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/sops"
)

// localize downloads the file that ref names, and points ref at a path below dir that only cachingFS knows.
// It leaves a git repository for kustomize to clone, unless the cache must hold everything.
func (f *cachingFS) localize(dir string, ref reference) error {
	address, err := url.Parse(ref.address())
	if err != nil || !strings.HasPrefix(address.Scheme, "http") {
		return f.checkClone(ref, nil)
	}
	file := f.cache.File(ref.address(), "")
	// What is locked as a file must not pass for a repository once it has changed, as kustomize would then download it itself.
	isFile := !ref.mayBeFolder || IsManifestName(address.Path) || (!namesRepository(address) && f.isLocked(file))
	if !isFile && (f.isLocked(ref.repository()) || (namesRepository(address) && !f.cache.Offline && !f.cache.MustStore)) {
		return f.checkClone(ref, nil)
	}
	if !isFile {
		file.Accepts = holdsManifests
	}
	data, err := f.cache.Fetch(f.ctx, file)
	// Like kustomize, this takes an address for a file if it serves manifests, and otherwise for a repository.
	if !isFile && (err != nil || !holdsManifests(data)) {
		if namesRepository(address) {
			err = nil
		}
		return f.checkClone(ref, err)
	}
	// The file keeps its name, because a generator uses the name as a key.
	name := path.Base(address.Path)
	if name == "." || name == "/" {
		name = "index"
	}
	local := filepath.Join(".remote-"+download.Sum(data)[:12], name)
	ref.Value = strings.TrimSuffix(ref.Value, ref.address()) + local
	f.downloaded[filepath.Join(dir, local)] = data
	return err
}

func (f *cachingFS) isLocked(source download.Source) bool {
	return f.cache.Pins != nil && f.cache.Pins.Has(source)
}

// repository takes a reference for that of a git repository.
func (r reference) repository() download.Source {
	return download.Source{Kind: download.Git, Address: r.address()}
}

// namesRepository reports whether an address has one of the marks of a git repository that kustomize knows.
func namesRepository(address *url.URL) bool {
	folders := address.Path + "/"
	return strings.Contains(folders, ".git/") || strings.Contains(folders, "/_git/") || strings.Contains(address.Path, "//") ||
		address.Query().Has("ref")
}

func holdsManifests(data []byte) bool {
	objects, err := manifest.Parse("", data)
	return (err == nil && len(objects) > 0) || sops.MAC(data) != ""
}

// checkClone fails if kustomize may not clone the repository that ref names. downloadErr, unless nil, is why the
// address could not be read as a file.
func (f *cachingFS) checkClone(ref reference, downloadErr error) error {
	const advice = "which can't be cached; copy it in with `kustomize localize`"
	switch {
	case !f.cache.Offline && !f.cache.MustStore && f.cache.Pins != nil:
		_, err := f.cache.Pins.Fetch(f.ctx, ref.repository())
		return err
	case !f.cache.Offline && !f.cache.MustStore:
		return nil
	case downloadErr != nil:
		return fmt.Errorf("%w; or else it is a git repository, %s", downloadErr, advice)
	}
	return fmt.Errorf("%s is a git repository, %s", download.Redact(ref.address()), advice)
}
