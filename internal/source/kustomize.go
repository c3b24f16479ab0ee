package source

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"bootstrap/internal/download"
	"bootstrap/internal/manifest"
)

// Kustomize builds a folder as `kubectl kustomize` does.
func Kustomize(ctx context.Context, cache *download.Cache, dir string) ([]*manifest.Object, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	files := &cachingFS{FileSystem: filesys.MakeFsOnDisk(), ctx: ctx, cache: cache, downloaded: map[string][]byte{}}
	kustomizing.Lock()
	resources, err := krusty.MakeKustomizer(options).Run(files, dir)
	kustomizing.Unlock()
	if err != nil {
		return nil, fmt.Errorf("kustomize %s: %w", dir, cmp.Or(files.err, err))
	}
	built, err := resources.AsYaml()
	if err != nil {
		return nil, fmt.Errorf("kustomize %s: %w", dir, err)
	}
	// Lines count in the output of the build, as no single file holds a patched object.
	name := filepath.Clean(dir) + " (kustomize output)"
	objects, err := manifest.Parse(name, built)
	return nonEmpty(name, objects, err)
}

// kustomizing keeps builds apart: each sets the library's one global schema.
var kustomizing sync.Mutex

// cachingFS shows kustomize the remote files of a kustomization as local ones, so that they go through the cache.
type cachingFS struct {
	filesys.FileSystem
	ctx        context.Context // kustomize passes none
	cache      *download.Cache
	downloaded map[string][]byte
	err        error // kustomize reports a kustomization that it can't read as a missing one
}

func (f *cachingFS) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if f.downloaded[path] != nil {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	return f.FileSystem.CleanedAbs(path)
}

func (f *cachingFS) ReadFile(path string) ([]byte, error) {
	if data := f.downloaded[path]; data != nil {
		return data, nil
	}
	data, err := ReadFile(path)
	if err != nil || !slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
		return data, err
	}
	root, err := yaml.Parse(string(data))
	if err != nil {
		return data, nil // kustomize has better words for it.
	}
	remotes := slices.DeleteFunc(references(root), func(node *yaml.Node) bool {
		return !isRemote(node.Value) || f.Exists(filepath.Join(filepath.Dir(path), node.Value))
	})
	if len(remotes) == 0 {
		return data, nil
	}
	for _, node := range remotes {
		if f.err = f.localize(filepath.Dir(path), node); f.err != nil {
			return nil, f.err
		}
	}
	text, err := root.String()
	return []byte(text), err
}

func (f *cachingFS) localize(dir string, node *yaml.Node) error {
	address, err := url.Parse(node.Value)
	if err != nil || !strings.HasPrefix(address.Scheme, "http") || !IsManifestName(address.Path) {
		if f.cache.Offline || f.cache.MustStore {
			return fmt.Errorf("%s is a git repository, which can't be cached; copy it in with `kustomize localize`", download.Redact(node.Value))
		}
		return nil
	}
	data, err := f.cache.Get(f.ctx, download.URL(node.Value, nil, nil))
	node.Value = ".remote-" + download.Sum(data)[:12] + "-" + filepath.Base(address.Path)
	f.downloaded[filepath.Join(dir, node.Value)] = data
	return err
}

// references lists the places where a kustomization names a file or folder.
func references(root *yaml.RNode) []*yaml.Node {
	var found []*yaml.Node
	for _, key := range []string{
		"resources", "bases", "components", "crds", "configurations", "generators", "transformers", "validators",
		"patches", "patchesStrategicMerge", "patchesJson6902", "replacements",
	} {
		if field := root.Field(key); field != nil {
			for _, item := range field.Value.Content() {
				if path := yaml.NewRNode(item).Field("path"); path != nil {
					item = path.Value.YNode()
				}
				found = append(found, item)
			}
		}
	}
	return found
}

func isRemote(reference string) bool {
	return !strings.Contains(reference, "\n") &&
		(download.IsURL(reference) || strings.HasPrefix(reference, "github.com/") || strings.HasPrefix(reference, "git@"))
}
