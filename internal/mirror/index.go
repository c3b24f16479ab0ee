package mirror

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"example.com/bootstrap/internal/download"
)

// nameHash is the annotation by which an image is found in the index. It holds the sha256 of the name, as the name
// itself may be secret.
const nameHash = "bootstrap.name.sha256"

var errDamagedIndex = errors.New("is damaged")

// index maps the nameHash of each image in a layout to its entry.
type index map[string]v1.Descriptor

func hashOf(a address) string { return download.Sum([]byte(a.key())) }

// readIndex returns an empty index for a layout that does not exist.
func (l layout) readIndex() (index, error) {
	entries := index{}
	data, err := os.ReadFile(l.path(oci.ImageIndexFile))
	if errors.Is(err, fs.ErrNotExist) {
		return entries, nil
	} else if err != nil {
		return entries, cacheError{err}
	}
	var stored v1.IndexManifest
	if json.Unmarshal(data, &stored) != nil {
		return entries, cacheError{fmt.Errorf("%s %w; `bootstrap fetch --images` writes it anew, where there is a network", l.path(oci.ImageIndexFile), errDamagedIndex)}
	}
	for i, entry := range stored.Manifests {
		key := entry.Annotations[nameHash]
		if key == "" {
			key = fmt.Sprintf("other %09d", i) // Another tool has added it, and it stays.
		}
		entries[key] = entry
	}
	return entries, nil
}

// contents returns the manifests of a cached image, which it checks, and lists its blobs.
func (l layout) contents(entries index, source address) (contents, error) {
	entry, found := entries[hashOf(source)]
	if !found || (source.digest != "" && source.digest != entry.Digest.String()) {
		return contents{}, cacheError{fmt.Errorf("it is not in the cache %s; run `bootstrap fetch --images` where there is a network, and carry the cache over", l)}
	}
	root, err := l.manifest(entry.Digest)
	if err != nil {
		return contents{}, err
	}
	return contentsOf(root, l.manifest)
}

// list enters an image in the index. Call it once all of the image is stored.
func (l layout) list(ctx context.Context, source address, root manifest) error {
	unlock, err := l.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	entries, err := l.readIndex()
	if err != nil && !errors.Is(err, errDamagedIndex) {
		return err
	}
	entry := root.Descriptor
	if entry.Annotations = map[string]string{nameHash: hashOf(source)}; !source.secret {
		entry.Annotations[oci.AnnotationRefName] = source.key()
	}
	entries[hashOf(source)] = entry
	stored := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		stored.Manifests = append(stored.Manifests, entries[key])
	}
	data, err := json.MarshalIndent(stored, "", "  ")
	if err != nil {
		return err
	}
	if err := l.write(l.path(oci.ImageLayoutFile), strings.NewReader(`{"imageLayoutVersion":"`+oci.ImageLayoutVersion+`"}`)); err != nil {
		return err
	}
	return l.write(l.path(oci.ImageIndexFile), bytes.NewReader(data))
}

// lock keeps other goroutines and processes from changing the index. The system frees it if the process is killed.
func (l layout) lock(ctx context.Context) (unlock func(), _ error) {
	file, err := os.OpenFile(l.path(".lock"), os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		return nil, unwritable(err)
	}
	// A blocking call could not be interrupted.
	err = wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		return true, unwritable(err)
	})
	if err != nil {
		file.Close()
		return nil, err
	}
	return func() { file.Close() }, nil
}
