package source

import (
	"strings"
	"testing"

	"example.com/bootstrap/internal/download"
)

func TestAliasesInAnInlinePatchAreLimited(t *testing.T) {
	patch := "'{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, a: &a " + strings.Repeat("x", 1<<20) + ", b: [" + strings.Repeat("*a, ", 65) + "]}'"
	for _, text := range []string{"patches: [{patch: " + patch + "}]", "patchesStrategicMerge: [" + patch + "]", "transformers: [patch.yaml]"} {
		files := Files{FS: mapFS(map[string]string{
			"app/kustomization.yaml": "resources: [a.yaml]\n" + text,
			"app/a.yaml":             configMap("a"),
			"app/patch.yaml":         "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, patch: " + patch + "}",
		})}
		if got := namesOrError(files.Kustomize(t.Context(), &download.Cache{}, "app")); !strings.Contains(got, "aliases expand to more than 64 MiB") {
			t.Errorf("%.30s: got %.200s", text, got)
		}
	}
}
