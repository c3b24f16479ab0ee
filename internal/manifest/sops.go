package manifest

import "strings"

// IsSopsSecret reports whether a type is the SopsSecret of sops-secrets-operator. That operator decrypts the object
// in the cluster, so it is applied as sops wrote it.
func IsSopsSecret(apiVersion, kind string) bool {
	return kind == "SopsSecret" && strings.HasPrefix(apiVersion, "isindir.github.com/")
}
