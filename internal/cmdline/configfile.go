package cmdline

import "os"

// DefaultConfigFile returns the name of the config in the working folder, or "" if there is none.
func DefaultConfigFile() string {
	for _, name := range []string{"cluster.yml", "cluster.yaml"} {
		if _, err := os.Stat(name); err == nil {
			return name
		}
	}
	return ""
}
