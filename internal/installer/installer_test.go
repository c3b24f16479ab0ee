package installer

import "testing"

func TestIsKey(t *testing.T) {
	for key, want := range map[string]bool{
		"meta.helm.sh/release-namespace":        true,
		"kustomize.toolkit.fluxcd.io/namespace": true,
		"argocd.argoproj.io/tracking-id":        true,
		"objectset.rio.cattle.io/applied":       true,
		"kapp.k14s.io/identity":                 true,
		"kustomize.toolkit.fluxcd.io/prune":     false,
		"argocd.argoproj.io/sync-wave":          false,
		"helm.sh/resource-policy":               false,
		"bootstrap/owner":                       false,
	} {
		if got := IsKey(key); got != want {
			t.Errorf("IsKey(%q) = %t, want %t", key, got, want)
		}
	}
}
