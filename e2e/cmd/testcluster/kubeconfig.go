package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"

	"example.com/bootstrap/e2e/testcluster"
)

// checkReplaceable protects the credentials of a real cluster: only a file that
// an earlier test cluster left may be overwritten.
func checkReplaceable(path string) error {
	config, err := clientcmd.LoadFromFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(config.Contexts) == 1 && config.Contexts[testcluster.ContextName] != nil {
		return nil
	}
	return fmt.Errorf("%s exists and is not a test cluster's kubeconfig: name another file", path)
}

// copyKubeconfig returns the absolute path of the copy.
func copyKubeconfig(from, to string) (string, error) {
	content, err := os.ReadFile(from)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o750); err != nil {
		return "", err
	}
	if err := os.WriteFile(to, content, 0o600); err != nil {
		return "", err
	}
	return filepath.Abs(to)
}
