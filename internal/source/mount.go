package source

import (
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// mountedFS shows an fs.FS to kustomize, which works with absolute paths, as the folder root.
// Of the disk it shows only the temporary folders into which kustomize clones git repositories.
type mountedFS struct {
	filesys.FileSystem // the disk; apart from the methods below, a build only uses it to remove its clones
	files              Files
	root               string
	clonePrefix        string
}

func mount(files Files) *mountedFS {
	root, _ := filepath.Abs(string(os.PathSeparator) + "(embedded)") // Abs only adds the drive, on Windows.
	temp, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil {
		temp = os.TempDir()
	}
	return &mountedFS{FileSystem: filesys.MakeFsOnDisk(), files: files, root: root, clonePrefix: filepath.Join(temp, "kustomize-")}
}

// locate translates a path of kustomize's into the Files that holds it, and its name there.
func (m *mountedFS) locate(path string) (Files, string) {
	if strings.HasPrefix(path, m.clonePrefix) {
		return Files{}, path
	}
	if relative, err := filepath.Rel(m.root, path); err == nil {
		return m.files, relative
	}
	return m.files, path
}

// CleanedAbs splits a path into its real folder and, unless it is a folder, its file name.
func (m *mountedFS) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	files, name := m.locate(path)
	resolved, err := files.EvalSymlinks(name)
	if err != nil {
		return "", "", CannotRead(name, err)
	}
	info, err := files.Stat(resolved)
	if err != nil {
		return "", "", CannotRead(name, err)
	}
	if resolved = Resolve(m.root, resolved); info.IsDir() {
		return filesys.ConfirmedDir(resolved), "", nil
	}
	return filesys.ConfirmedDir(filepath.Dir(resolved)), filepath.Base(resolved), nil
}

func (m *mountedFS) Exists(path string) bool {
	files, name := m.locate(path)
	_, err := files.Stat(name)
	return err == nil
}

func (m *mountedFS) ReadFile(path string) ([]byte, error) {
	files, name := m.locate(path)
	return files.ReadStored(name)
}

func (m *mountedFS) stat(path string) (os.FileInfo, error) {
	files, name := m.locate(path)
	return files.Stat(name)
}
