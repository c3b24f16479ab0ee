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

// Create writes a new file, or nothing.
func Create(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return explain(path, err)
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(explain(path, err), os.Remove(path))
	}
	return nil
}

// CheckAbsent fails as Create would for a file that exists.
func CheckAbsent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return explain(path, fs.ErrExist)
	}
	return nil
}

func explain(path string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and init overwrites nothing", path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// Addon starts an addon definition in a new folder, whose name is the addon's. It returns the files.
func Addon(dir string) ([]string, error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", dir, err)
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, explain(dir, err)
	}
	name := filepath.Base(dir)
	fill := strings.NewReplacer("namespace: NAME", "namespace: "+strconv.Quote(name), "NAME", name) // Unquoted, "null" is no name.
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
		return Create(path, []byte(fill.Replace(string(data))))
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return files, nil
}
