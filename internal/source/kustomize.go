package source

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
)

// Kustomize builds a folder as `kubectl kustomize` does.
func (f Files) Kustomize(ctx context.Context, cache *download.Cache, dir string) ([]*manifest.Object, error) {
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
	data, err := Files{}.ReadFile(path)
	if err != nil || !slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
		return data, err
	}
	root, err := yaml.Parse(string(data))
	if err != nil {
		return data, nil // kustomize has better words for it.
	}
	changed := false
	for _, ref := range references(root) {
		if isRemote(ref.address()) && !f.Exists(filepath.Join(filepath.Dir(path), ref.address())) {
			if changed, f.err = true, f.localize(filepath.Dir(path), ref); f.err != nil {
				return nil, f.err
			}
		}
	}
	if !changed {
		return data, nil
	}
	text, err := root.String()
	return []byte(text), err
}

func (f *cachingFS) localize(dir string, ref reference) error {
	address, err := url.Parse(ref.address())
	if err != nil || !strings.HasPrefix(address.Scheme, "http") || (ref.mayBeFolder && !IsManifestName(address.Path)) {
		if f.cache.Offline || f.cache.MustStore {
			return fmt.Errorf("%s is a git repository, which can't be cached; copy it in with `kustomize localize`", download.Redact(ref.address()))
		}
		return nil
	}
	data, err := f.cache.Get(f.ctx, download.URL(ref.address(), nil, nil))
	// The file keeps its name, which a generator takes for a key.
	local := filepath.Join(".remote-"+download.Sum(data)[:12], filepath.Base(address.Path))
	ref.Value = strings.TrimSuffix(ref.Value, ref.address()) + local
	f.downloaded[filepath.Join(dir, local)] = data
	return err
}

// reference is a place where a kustomization names a file.
type reference struct {
	*yaml.Node
	mayBeFolder bool
}

var generatorKey = regexp.MustCompile(`^[\w.-]+=`)

func (r reference) address() string { return generatorKey.ReplaceAllString(r.Value, "") }

func references(root *yaml.RNode) []reference {
	var found []reference
	var collect func(node *yaml.Node, mayBeFolder bool)
	collect = func(node *yaml.Node, mayBeFolder bool) {
		for i, child := range node.Content {
			if node.Kind == yaml.SequenceNode || (i%2 == 1 && slices.Contains([]string{"path", "files", "envs", "env"}, node.Content[i-1].Value)) {
				collect(child, mayBeFolder)
			}
		}
		if node.Kind == yaml.ScalarNode {
			found = append(found, reference{node, mayBeFolder})
		}
	}
	folders := []string{"resources", "bases", "components", "generators", "transformers", "validators"}
	files := []string{"crds", "configurations", "openapi", "patches", "patchesStrategicMerge", "patchesJson6902", "replacements", "configMapGenerator", "secretGenerator"}
	for _, key := range slices.Concat(folders, files) {
		if field := root.Field(key); field != nil {
			collect(field.Value.YNode(), slices.Contains(folders, key))
		}
	}
	return found
}

var isRemote = regexp.MustCompile(`^(\S+://|(git::)?github\.com[/:]|[\w.:-]+@[\w.-]+[:/])\S*$`).MatchString
