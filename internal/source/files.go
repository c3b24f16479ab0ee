// Package source finds manifests in files, folders, URLs and kustomizations.
package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"example.com/bootstrap/internal/parallel"
	"example.com/bootstrap/internal/sops"
)

// MaxFileSize is far above the size of any real manifest, and keeps a wrong path from filling the memory.
const MaxFileSize = 64 << 20

// maxSymlinks bounds the symbolic links in one path, as Linux does, since links can form a loop.
const maxSymlinks = 40

// ErrOutsideFS is the cause of the error for a path or a symbolic link that leads out of Files.FS.
var ErrOutsideFS = errors.New("the path is outside the file system that the config was loaded from")

// Files is where paths are looked up: in FS, or on the disk if FS is nil.
// Either way, paths are written as package filepath writes them. In FS they are relative to its root.
type Files struct {
	FS fs.FS
	// Sops decrypts the files that sops has encrypted. They are decrypted even if it is nil, but then each time
	// they are read, and no redactor can learn their values.
	Sops *sops.Decrypter
	// Shared is nil unless the files are those of a fleet. See Once.
	Shared *Shared

	ctx context.Context // see Until
}

// File is the plain text of a file, and its stored form if sops had encrypted it.
type File = sops.File

// Until returns Files whose reads give up on a pipe, and on sops, once ctx has ended. A pipe with no writer never opens.
func (f Files) Until(ctx context.Context) Files {
	f.ctx = ctx
	return f
}

func (f Files) context() context.Context { return cmp.Or(f.ctx, context.Background()) }

// Resolve returns the path that a file in dir means when it names another file.
func Resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// Open opens a file or a folder.
func (f Files) Open(name string) (fs.File, error) {
	if f.FS == nil {
		return os.Open(name)
	}
	return inFS(f, name, fs.FS.Open)
}

// Stat describes a file, following symbolic links.
func (f Files) Stat(name string) (fs.FileInfo, error) {
	if f.FS == nil {
		return os.Stat(name)
	}
	return inFS(f, name, fs.Stat)
}

// ReadDir lists a folder, sorted by name.
func (f Files) ReadDir(dir string) ([]fs.DirEntry, error) {
	if f.FS == nil {
		return os.ReadDir(dir)
	}
	return inFS(f, dir, fs.ReadDir)
}

// inFS calls a function of package io/fs on the file that name leads to.
func inFS[T any](f Files, name string, call func(fs.FS, string) (T, error)) (zero T, _ error) {
	resolved, err := f.EvalSymlinks(name)
	if err != nil {
		return zero, err
	}
	return call(f.FS, filepath.ToSlash(resolved))
}

// EvalSymlinks returns the path with every symbolic link replaced by its target.
func (f Files) EvalSymlinks(name string) (string, error) {
	if f.FS == nil {
		return filepath.EvalSymlinks(name)
	}
	resolved, err := evalSymlinksIn(f.FS, filepath.ToSlash(name))
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return filepath.FromSlash(resolved), nil
}

// evalSymlinksIn follows links itself, because a file system such as os.DirFS would follow one to anywhere on the disk.
func evalSymlinksIn(fsys fs.FS, name string) (string, error) {
	resolved, rest := ".", path.Clean(name)
	for links := 0; rest != ""; {
		if path.IsAbs(rest) {
			return "", ErrOutsideFS
		}
		var element string
		element, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, element)
		if !filepath.IsLocal(next) {
			return "", ErrOutsideFS
		}
		target, err := fs.ReadLink(fsys, next)
		if err != nil {
			resolved = next // Either next is not a link, or opening it will report the error.
			continue
		}
		if links++; links > maxSymlinks {
			return "", errors.New("too many levels of symbolic links")
		}
		rest = path.Join(target, rest)
	}
	return resolved, nil
}

// Sub returns a folder as a file system of its own.
func (f Files) Sub(dir string) fs.FS {
	if f.FS == nil {
		return os.DirFS(dir)
	}
	return subFS{f, dir}
}

// subFS differs from the result of fs.Sub in that Files checks every path.
type subFS struct {
	files Files
	dir   string
}

func (s subFS) Open(name string) (fs.File, error) { return s.files.Open(filepath.Join(s.dir, name)) }

func (f Files) glob(pattern string) ([]string, error) {
	if f.FS == nil {
		return filepath.Glob(pattern)
	}
	if !filepath.IsLocal(pattern) {
		return nil, ErrOutsideFS
	}
	return fs.Glob(f.Sub("."), filepath.ToSlash(filepath.Clean(pattern)))
}

// ReadFile returns the plain text of a file of at most MaxFileSize.
func (f Files) ReadFile(name string) ([]byte, error) {
	file, err := f.Read(name)
	return file.Data, err
}

// Read reads a file of at most MaxFileSize, and decrypts it if sops has encrypted it.
func (f Files) Read(name string) (File, error) {
	data, err := f.ReadStored(name)
	if err != nil {
		return File{}, err
	}
	return f.Decrypt(name, data)
}

// Decrypt is Read for data that is at hand, such as that of standard input or a URL. name is for errors.
func (f Files) Decrypt(name string, data []byte) (File, error) {
	return f.Sops.Decrypt(f.context(), name, data)
}

// ReadStored reads a file of at most MaxFileSize as it is stored, which may be encrypted.
func (f Files) ReadStored(name string) ([]byte, error) {
	if f.ctx == nil {
		return f.readFile(name)
	}
	return ReadUntil(f.ctx, name, func() ([]byte, error) { return f.readFile(name) })
}

// ReadUntil calls read, which may wait for ever on a pipe or a terminal, and gives up on it once ctx has ended.
func ReadUntil[T any](ctx context.Context, name string, read func() (T, error)) (T, error) {
	result, err := parallel.Abandon(ctx, read)
	if _, abandoned := errors.AsType[parallel.AbandonedError](err); abandoned {
		err = CannotRead(name, err)
	}
	return result, err
}

func (f Files) readFile(name string) ([]byte, error) {
	file, err := f.Open(name)
	if err != nil {
		return nil, CannotRead(name, err)
	}
	defer file.Close()
	var size int64
	if info, err := file.Stat(); err == nil {
		size = info.Size()
	}
	return readLimited(name, file, size)
}

// CheckRegular refuses a pipe, a socket or a device, which a read could wait on for ever. It is for a file that was
// found, not named. The null device passes, since a link to it is a way to blank a file.
func CheckRegular(name string, info fs.FileInfo) error {
	if info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) == 0 {
		return nil
	}
	if null, err := os.Stat(os.DevNull); err == nil && os.SameFile(info, null) {
		return nil
	}
	return fmt.Errorf("%s is not a regular file", name)
}

// ReadAll reads a stream of at most MaxFileSize.
func ReadAll(name string, in io.Reader) ([]byte, error) { return readLimited(name, in, 0) }

// readLimited reads at most MaxFileSize. It allocates for sizeHint at once, because growing a buffer costs more
// than the reading.
func readLimited(name string, in io.Reader, sizeHint int64) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(sizeHint, MaxFileSize)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(in, MaxFileSize+1)); err != nil {
		return nil, CannotRead(name, err)
	}
	data := buffer.Bytes()
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxFileSize>>20)
	}
	return data, nil
}

// CannotRead words a read error so that it names the file only once.
func CannotRead(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}
