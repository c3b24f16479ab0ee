package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed addon
var addonFiles embed.FS

// Create writes a new file. It fails if the path exists, and leaves no partial file if the write fails.
func Create(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return writeError(path, err)
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(writeError(path, err), os.Remove(path))
	}
	return nil
}

// CheckAbsent returns the error that Create would return if the path exists, so that a caller can fail before it
// does slow work.
func CheckAbsent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return writeError(path, fs.ErrExist)
	}
	return nil
}

// writeError turns the error from creating path into a message that names the path once.
func writeError(path string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and init overwrites nothing", path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// Addon creates the folder dir with an example addon definition, named after the folder, and returns the paths of
// its files. It fails if dir exists, and removes dir if a file cannot be written.
func Addon(dir string) ([]string, error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", dir, err)
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, writeError(dir, err)
	}
	name := filepath.Base(dir)
	// The namespace is quoted, because YAML would not read a name such as null as a string.
	nameReplacer := strings.NewReplacer("namespace: NAME", "namespace: "+strconv.Quote(name), "NAME", name)
	var files []string
	err := fs.WalkDir(addonFiles, "addon", func(source string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(dir, strings.TrimPrefix(source, "addon"))
		if entry.IsDir() {
			return os.MkdirAll(path, 0o755)
		}
		data, err := addonFiles.ReadFile(source)
		if err != nil {
			return err
		}
		files = append(files, path)
		return Create(path, []byte(nameReplacer.Replace(string(data))))
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return files, nil
}
