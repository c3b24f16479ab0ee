package mirror

import (
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"example.com/bootstrap/internal/download"
)

// layout is the folder of the cache that holds images, in the OCI image layout. Nothing in it depends on its path,
// and reading it writes nothing. Any number of processes may write to it, and be killed, as each file is renamed
// into place once it is whole. go-containerregistry's own layout package rewrites the index in place with no lock,
// and trusts a blob by its size.
type layout string

func layoutIn(cacheDir string) (layout, error) {
	if cacheDir == "" {
		return "", errors.New("this user has no cache folder; name one with --cache-dir")
	}
	return layout(filepath.Join(cacheDir, "images")), nil
}

func (l layout) path(names ...string) string {
	return filepath.Join(string(l), filepath.Join(names...))
}

// blobPath stays within the layout, as a v1.Hash is checked when it is parsed.
func (l layout) blobPath(digest v1.Hash) string { return l.path("blobs", digest.Algorithm, digest.Hex) }

// cacheError is a fault of the cache, as opposed to one of a registry.
type cacheError struct{ error }

func (e cacheError) Unwrap() error { return e.error }

var errMismatch = errors.New("does not match its digest")

// unreadable explains why a blob can't be had from the cache.
func (l layout) unreadable(digest v1.Hash, err error) error {
	const remedy = "run `bootstrap fetch --images` where there is a network, and carry the cache over again"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%s is missing; %s", l.blobPath(digest), remedy)
	case errors.Is(err, errMismatch):
		err = fmt.Errorf("%s is damaged, as it %w; %s", l.blobPath(digest), errMismatch, remedy)
	}
	return cacheError{err}
}

// checkSize finds a blob that is missing or cut short, without reading it.
func (l layout) checkSize(blob v1.Descriptor) error {
	info, err := os.Stat(l.blobPath(blob.Digest))
	if err == nil && info.Size() != blob.Size {
		err = errMismatch
	}
	if err != nil {
		return l.unreadable(blob.Digest, err)
	}
	return nil
}

// open returns a blob's content. Reading fails with a cacheError, before the last bytes, if the blob is damaged.
func (l layout) open(blob v1.Descriptor) (io.ReadCloser, error) {
	if err := l.checkSize(blob); err != nil {
		return nil, err
	}
	file, err := os.Open(l.blobPath(blob.Digest))
	if err != nil {
		return nil, l.unreadable(blob.Digest, err)
	}
	content := verify(file, blob)
	return readCloser{readerFunc(func(buffer []byte) (int, error) {
		n, err := content.Read(buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			err = l.unreadable(blob.Digest, err)
		}
		return n, err
	}), file}, nil
}

// read returns the whole of a small blob, such as a manifest.
func (l layout) read(digest v1.Hash) ([]byte, error) {
	info, err := os.Stat(l.blobPath(digest))
	if err == nil && info.Size() > download.MaxSize {
		err = errMismatch
	}
	if err != nil {
		return nil, l.unreadable(digest, err)
	}
	content, err := l.open(v1.Descriptor{Digest: digest, Size: info.Size()})
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func (l layout) manifest(digest v1.Hash) (manifest, error) {
	raw, err := l.read(digest)
	if err != nil {
		return manifest{}, err
	}
	return parseManifest(raw, digest)
}

// store writes a blob, unless content is not what the descriptor says.
func (l layout) store(blob v1.Descriptor, content io.Reader) error {
	err := l.write(l.blobPath(blob.Digest), verify(content, blob))
	if errors.Is(err, errMismatch) {
		return fmt.Errorf("what the registry sent for %s %w", blob.Digest, err)
	}
	return err
}

const partialPattern = ".partial-*"

// write puts content at path, whole or not at all. An error of the folder is a cacheError, and one of content is not.
func (l layout) write(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return unwritable(err)
	}
	file, err := os.CreateTemp(string(l), partialPattern)
	if err != nil {
		return unwritable(err)
	}
	defer file.Close()
	defer os.Remove(file.Name())
	// The lock tells sweep that the file is still being written.
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return unwritable(err)
	}
	if _, err = io.Copy(file, content); err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); !ok || pathErr.Path != file.Name() {
			return err
		}
	} else if err = errors.Join(file.Chmod(0o644), file.Sync()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	return unwritable(err)
}

// unwritable explains an error in writing to the cache. It returns nil for nil.
func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return cacheError{fmt.Errorf("cannot write to the cache: %w; name another folder with --cache-dir", err)}
}

// sweep removes the partial files of killed runs, which may be large. It leaves what it can't remove.
func (l layout) sweep() {
	names, _ := fs.Glob(os.DirFS(string(l)), partialPattern)
	for _, name := range names {
		file, err := os.OpenFile(l.path(name), os.O_WRONLY, 0)
		if err != nil {
			continue
		}
		// The writer of an empty file may be about to lock it.
		if info, err := file.Stat(); err == nil && info.Size() > 0 && syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			_ = os.Remove(file.Name())
		}
		file.Close()
	}
}

// verify returns a reader of exactly the blob's bytes. It gives errMismatch in place of the last ones if content is
// something else, so that no receiver can take it for whole.
func verify(content io.Reader, blob v1.Descriptor) io.Reader {
	hasher, err := v1.Hasher(blob.Digest.Algorithm)
	rest := &io.LimitedReader{R: content, N: blob.Size}
	return readerFunc(func(buffer []byte) (int, error) {
		if err != nil {
			return 0, err
		}
		n, readErr := rest.Read(buffer)
		hasher.Write(buffer[:n])
		if (rest.N <= 0 || errors.Is(readErr, io.EOF)) && (rest.N != 0 || hexOf(hasher) != blob.Digest.Hex) {
			return 0, errMismatch
		}
		return n, readErr
	})
}

func digestOf(content io.Reader, algorithm string) (v1.Hash, error) {
	hasher, err := v1.Hasher(algorithm)
	if err != nil {
		return v1.Hash{}, err
	}
	_, err = io.Copy(hasher, content)
	return v1.Hash{Algorithm: algorithm, Hex: hexOf(hasher)}, err
}

func hexOf(hasher hash.Hash) string { return hex.EncodeToString(hasher.Sum(nil)) }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

type readCloser struct {
	io.Reader
	io.Closer
}
