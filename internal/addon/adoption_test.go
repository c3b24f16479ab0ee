package addon

import (
	"context"
	"errors"
	"maps"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

func TestObjectsAnnotationsTellThatAnAdoptionIsAnUpgrade(t *testing.T) {
	template := configMap("a") + "---\n" + configMap("upgrade-{{ .Release.IsUpgrade }}")
	const install, upgrade = "a upgrade-false", "a upgrade-true"
	for name, c := range map[string]struct {
		keys, prefix string
		annotations  map[string]any // over those of the release
		want         string
	}{
		"adopted":                    {"adopt: true", "", nil, upgrade},
		"handed over":                {"handover: true", "", nil, upgrade},
		"an install needs a value":   {"adopt: true", `{{ if .Release.IsInstall }}{{ fail "set a password" }}{{ end }}`, nil, upgrade},
		"not adopted":                {"", "", nil, install},
		"another release":            {"adopt: true", "", map[string]any{"meta.helm.sh/release-name": "other"}, install},
		"another namespace":          {"adopt: true", "", map[string]any{"meta.helm.sh/release-namespace": "other"}, install},
		"left by helm uninstall":     {"adopt: true", "", map[string]any{"helm.sh/resource-policy": "Keep"}, install},
		"our own unfinished install": {"handover: true", "", map[string]any{"bootstrap/owner": "default"}, install},
	} {
		annotations := map[string]any{"meta.helm.sh/release-name": "app", "meta.helm.sh/release-namespace": "default"}
		maps.Copy(annotations, c.annotations)
		cluster := answers{objects: maps.Clone(namespaceExists)}
		cluster.objects["ConfigMap/a"] = map[string]any{"metadata": map[string]any{"annotations": annotations}}
		stacks, err := Render(t.Context(), charted(c.keys, c.prefix+template).mustLoad(t), onCluster(cluster, false))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := stacks[0]; names(got) != c.want || (got.Release.Pre == manifest.PreUpgrade) != (c.want == upgrade) {
			t.Errorf("%s: got %s and %s, want %s", name, got.Release.Pre, names(got), c.want)
		}
	}
}

func TestLookForAReleaseFailsOnlyIfTheClusterDoes(t *testing.T) {
	addons := charted("adopt: true", configMap("a")).mustLoad(t)
	forbidden := apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, "a", errors.New("no role"))
	if _, err := Render(t.Context(), addons, onCluster(answers{err: forbidden}, false)); err != nil {
		t.Errorf("when forbidden, got %v", err)
	}
	_, err := Render(t.Context(), addons, onCluster(answers{err: context.DeadlineExceeded}, false))
	if _, ok := errors.AsType[ClusterError](err); !ok {
		t.Errorf("with no answer, got %v", err)
	}
}
