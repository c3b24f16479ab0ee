package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// WriteFile writes YAML documents to a file under Dir. The file is executable, so that it may also be a script.
func (e *Env) WriteFile(name string, documents ...string) {
	e.T.Helper()
	path := filepath.Join(e.Dir, name)
	Must(e.T, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(e.T, os.WriteFile(path, []byte(e.Expand(strings.Join(documents, "\n---\n"))+"\n"), 0o755))
}

// WriteConfig writes a cluster.yml named $N, with a line under `addons` for each argument.
func (e *Env) WriteConfig(addons ...string) {
	e.T.Helper()
	e.WriteFile("cluster.yml", "name: $N\naddons:\n  "+strings.Join(addons, "\n  "))
}

// Addon writes NAME.yml, and returns the line for WriteConfig that installs it in namespace $N, with any further keys.
func (e *Env) Addon(name, keys string, documents ...string) string {
	e.T.Helper()
	e.WriteFile(name+".yml", documents...)
	return fmt.Sprintf("%s: {namespace: $N, manifests: [%[1]s.yml], %s}", name, keys)
}

// WriteStack writes a config with one addon, named app.
func (e *Env) WriteStack(documents ...string) {
	e.T.Helper()
	e.WriteConfig(e.Addon("app", "", documents...))
}
