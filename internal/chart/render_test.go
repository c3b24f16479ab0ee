package chart

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/bootstrap/internal/source"
)

func TestChartIsRenderedAgainOnlyWhileItsOwnSecretIsMissing(t *testing.T) {
	for name, c := range map[string]struct {
		looksUp string
		finds   map[string]any
		want    int
	}{
		"its own, missing":   {"own", map[string]any{}, 2},
		"its own, installed": {"own", map[string]any{"data": map[string]any{"password": "a2VwdA=="}}, 1},
		"another, missing":   {"other", map[string]any{}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.Mkdir(filepath.Join(dir, "templates"), 0o750); err != nil {
				t.Fatal(err)
			}
			for file, text := range map[string]string{
				"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
				"templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: own}\ndata:\n" +
					`  password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" "web" "` + c.looksUp + `") }}`,
			} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			loaded, err := Load(t.Context(), source.Files{}, nil, Location{Path: dir})
			if err != nil {
				t.Fatal(err)
			}
			configured, _, err := loaded.Configure(nil)
			if err != nil {
				t.Fatal(err)
			}
			renderings := 0
			_, err = configured.Render(t.Context(), RenderOptions{Name: "app", Namespace: "web", KubeVersion: "v1.34.3", Lookup: func(_, _, _, _ string) (map[string]any, error) {
				renderings++
				return c.finds, nil
			}})
			if err != nil || renderings != c.want {
				t.Fatalf("rendered %d times with error %v, want %d", renderings, err, c.want)
			}
		})
	}
}
