package chart

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/ignore"

	"example.com/bootstrap/internal/source"
)

// loadFolder loads the same chart as Helm's loader.LoadDir, which can only read the disk, and logs each symbolic link.
func loadFolder(files source.Files, dir string) (_ *helm.Chart, err error) {
	if files.FS == nil {
		written := dir
		if dir, err = filepath.Abs(dir); err != nil { // Helm's errors give absolute paths.
			return nil, err
		}
		// Helm takes .. from the link that the shell has entered the working folder through, and there may be no chart there.
		if files.IsAbsent(filepath.Join(dir, "Chart.yaml")) {
			dir = files.Abs(written)
		}
	}
	r := &folderReader{files: files, root: dir, budget: archive.MaxDecompressedChartSize}
	if r.ignored, err = readHelmIgnore(files, filepath.Join(dir, ignore.HelmIgnore)); err != nil {
		return nil, err
	}
	r.ignored.AddDefaults()
	if err := r.addFolder(""); err != nil {
		return nil, err
	}
	return loadFiles(r.found)
}

func readHelmIgnore(files source.Files, name string) (*ignore.Rules, error) {
	info, err := files.Stat(name)
	if err != nil {
		return ignore.Empty(), nil
	}
	if err := source.CheckRegular(name, info); err != nil {
		return nil, err
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ignore.Parse(file)
}

// folderReader collects the files of a chart folder. Its methods take names relative to root, with slashes.
type folderReader struct {
	files   source.Files
	root    string
	ignored *ignore.Rules
	budget  int64 // the bytes that may still be read
	found   []*archive.BufferedFile
}

// addFolder adds the files below dir that .helmignore allows, following symbolic links.
func (r *folderReader) addFolder(dir string) error {
	entries, err := r.files.ReadDir(filepath.Join(r.root, dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		full := filepath.Join(r.root, name)
		if entry.Type()&fs.ModeSymlink != 0 {
			if _, err := r.files.EvalSymlinks(full); err != nil {
				return fmt.Errorf("error evaluating symlink %s: %w", full, err)
			}
		}
		info, err := r.files.Stat(full)
		switch {
		case err != nil, r.ignored.Ignore(name, info):
		case info.IsDir():
			err = r.addFolder(name)
		case !info.Mode().IsRegular():
			err = fmt.Errorf("cannot load irregular file %s as it has file mode type bits set", full)
		default:
			if err = r.addFile(name, info); err != nil {
				err = fmt.Errorf("error reading %s: %w", name, err)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *folderReader) addFile(name string, info fs.FileInfo) error {
	if r.budget -= info.Size(); r.budget < 0 {
		return fmt.Errorf("chart exceeds maximum decompressed size of %d bytes", archive.MaxDecompressedChartSize)
	}
	file, err := r.files.Open(filepath.Join(r.root, name))
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, archive.MaxDecompressedChartSize))
	const byteOrderMark = "\uFEFF"
	r.found = append(r.found, &archive.BufferedFile{Name: name, ModTime: info.ModTime(), Data: bytes.TrimPrefix(data, []byte(byteOrderMark))})
	return err
}
