package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/parallel"
)

// kustomizeMu runs one build at a time, because each build sets the kustomize library's global OpenAPI schema.
var kustomizeMu sync.Mutex

// errHelmCharts stands in for kustomize's advice, which names a flag that this program lacks.
var errHelmCharts = errors.New("helmCharts and HelmChartInflationGenerator are not supported; " +
	"give the addon a `chart` with its `values` in cluster.yml, and move the patches of the chart's objects to the addon's `patches`")

// Kustomize builds a folder as `kubectl kustomize` does. A build can't be cancelled, so it is abandoned once ctx
// has ended.
func (f Files) Kustomize(ctx context.Context, cache *download.Cache, dir string) ([]*manifest.Object, error) {
	built, err := parallel.Abandon(ctx, func() ([]byte, error) { return f.Until(ctx).runKustomize(ctx, cache, dir) })
	if err != nil {
		return nil, fmt.Errorf("kustomize %s: %w", dir, err)
	}
	// Line numbers refer to the output of the build, as no single file holds a patched object.
	name := filepath.Clean(dir) + " (kustomize output)"
	objects, err := manifest.Parse(name, built)
	return nonEmpty(name, objects, err)
}

// runKustomize returns the YAML that a kustomization builds.
func (f Files) runKustomize(ctx context.Context, cache *download.Cache, dir string) ([]byte, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	files := &cachingFS{
		FileSystem: filesys.MakeFsOnDisk(), read: f.ReadStored, stat: f.Stat, decrypt: f.Decrypt,
		ctx: ctx, cache: cache, downloaded: map[string][]byte{},
	}
	var mounted *mountedFS
	if f.FS != nil {
		if _, err := f.Stat(dir); err != nil {
			return nil, CannotRead(dir, err)
		}
		mounted = mount(f)
		files.FileSystem, files.read, files.stat, dir = mounted, mounted.ReadFile, mounted.stat, filepath.Join(mounted.root, dir)
		files.decrypt = func(path string, stored []byte) (File, error) {
			_, name := mounted.locate(path)
			return f.Decrypt(name, stored)
		}
	}
	kustomizeMu.Lock()
	resources, err := krusty.MakeKustomizer(options).Run(files, dir)
	kustomizeMu.Unlock()
	switch {
	case err == nil:
		return resources.AsYaml()
	case strings.Contains(err.Error(), "must specify --enable-helm"):
		return nil, errHelmCharts
	case mounted != nil && files.err == nil:
		return nil, errors.New(strings.ReplaceAll(err.Error(), mounted.root+string(os.PathSeparator), ""))
	}
	return nil, cmp.Or(files.err, err)
}

// cachingFS shows kustomize the remote files of a kustomization as local ones, so that they go through the cache,
// and encrypted files as plain text.
type cachingFS struct {
	filesys.FileSystem
	read       func(path string) ([]byte, error) // reads a local file, up to MaxFileSize
	stat       func(path string) (os.FileInfo, error)
	decrypt    func(path string, stored []byte) (File, error)
	verbatim   []string        // the ends of the paths of those files that are not to be decrypted
	ctx        context.Context // kept here because kustomize passes none
	cache      *download.Cache
	downloaded map[string][]byte // by the local path that stands for the URL
	entered    string            // the folder whose kustomization kustomize is about to read
	err        error             // kept here because kustomize reports an unreadable kustomization as a missing one
}

// CleanedAbs splits a path into its real folder and, unless it is a folder, its file name.
func (f *cachingFS) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if f.downloaded[path] != nil {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	dir, file, err := f.FileSystem.CleanedAbs(path)
	if err == nil && file == "" {
		f.entered = dir.String()
	}
	return dir, file, err
}

// ReadFile reads a local or a downloaded file. It returns a kustomization with local paths in place of URLs.
func (f *cachingFS) ReadFile(path string) ([]byte, error) {
	data, err := f.readPlain(path)
	if err != nil || f.downloaded[path] != nil || !isKustomization(path) {
		return data, err
	}
	dir := filepath.Dir(path)
	// A generator can also read a kustomization, as data for a ConfigMap, and then its fields must stay as written.
	if data, err = f.localizeAll(dir, data); err == nil && dir == f.entered {
		data, f.entered = withoutRenamedFields(data), ""
	}
	return data, err
}

// readPlain returns the plain text of a local or a downloaded file.
func (f *cachingFS) readPlain(path string) (data []byte, err error) {
	if data = f.downloaded[path]; data == nil {
		if isKustomization(path) {
			if err := f.checkRegular(path); err != nil {
				return nil, err
			}
		}
		if data, err = f.read(path); err != nil {
			return nil, err
		}
	}
	if data, err = f.plainText(path, data); err != nil {
		return nil, err
	}
	return data, f.checkAliases(path, data)
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// checkRegular calls CheckRegular on a file, if it exists.
func (f *cachingFS) checkRegular(path string) error {
	info, err := f.stat(path)
	if err != nil {
		return nil // Reading the file reports the error.
	}
	err = CheckRegular(path, info)
	f.err = cmp.Or(f.err, err)
	return err
}

// checkAliases refuses a file whose aliases exceed the limit, which kustomize would expand in full.
func (f *cachingFS) checkAliases(path string, data []byte) error {
	text, err := manifest.ToUTF8(path, data)
	if err != nil {
		return nil // A generator may read a binary file.
	}
	var counter manifest.AliasCounter
	start := manifest.Position{File: filepath.Base(path), Line: 1}
	err = counter.Add(start, text)
	// The file of one of kustomize's own transformers can hold patches too.
	if err == nil && bytes.ContainsRune(text, '*') && (isKustomization(path) || bytes.Contains(text, []byte("builtin"))) {
		err = checkInlineYAML(&counter, start, string(text))
	}
	f.err = cmp.Or(f.err, err)
	return err
}

// localizeAll calls localize for each remote reference in the kustomization of dir, and then keepEncrypted. It
// returns the changed text.
func (f *cachingFS) localizeAll(dir string, kustomization []byte) ([]byte, error) {
	root, err := yaml.Parse(string(kustomization))
	if err != nil {
		return kustomization, nil // kustomize reports the syntax error in better words.
	}
	changed := false
	for _, ref := range references(root) {
		if isRemote(ref.address()) && !f.Exists(filepath.Join(dir, ref.address())) {
			if changed, f.err = true, f.localize(dir, ref); f.err != nil {
				return nil, f.err
			}
		}
	}
	if kept := dir == f.entered && f.keepEncrypted(dir, root); !kept && !changed {
		return kustomization, nil
	}
	text, err := root.String()
	return []byte(text), err
}
