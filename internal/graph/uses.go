package graph

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

// Use is a ConfigMap or Secret whose values the containers of a workload can read.
type Use struct {
	ID manifest.ID
	// Keys are the keys that they can read, sorted. It is nil if they can read all.
	Keys []string
}

// Has reports whether the containers can read a key.
func (u Use) Has(key string) bool { return u.Keys == nil || slices.Contains(u.Keys, key) }

// CanRoll reports whether the node is of a kind that replaces its pods when its template changes.
func (n *Node) CanRoll() bool {
	kind := n.ID.GroupKind()
	return kind == manifest.Deployment || kind == manifest.DaemonSet || kind == manifest.StatefulSet
}

// Uses lists, sorted, what the node's pods get through volumes and variables. It leaves out the Secrets that only the
// kubelet reads, such as image pull secrets.
func (n *Node) Uses() []Use {
	if n.podTemplate == nil {
		return nil
	}
	spec, used := &n.podTemplate.Spec, map[manifest.ID]Use{}
	add := func(kind schema.GroupKind, name string, keys []string) {
		id := manifest.NewID(kind, n.ID.Namespace, name)
		if earlier, isUsed := used[id]; keys == nil || (isUsed && earlier.Keys == nil) {
			used[id] = Use{ID: id}
		} else if len(keys) > 0 {
			used[id] = Use{ID: id, Keys: slices.Compact(slices.Sorted(slices.Values(append(keys, earlier.Keys...))))}
		}
	}
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	for _, volume := range spec.Volumes {
		mounted := subPathsOf(volume.Name, containers)
		switch {
		case volume.ConfigMap != nil:
			add(manifest.ConfigMap, volume.ConfigMap.Name, mountedKeys(volume.ConfigMap.Items, mounted))
		case volume.Secret != nil:
			add(manifest.Secret, volume.Secret.SecretName, mountedKeys(volume.Secret.Items, mounted))
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil {
					add(manifest.ConfigMap, source.ConfigMap.Name, mountedKeys(source.ConfigMap.Items, mounted))
				} else if source.Secret != nil {
					add(manifest.Secret, source.Secret.Name, mountedKeys(source.Secret.Items, mounted))
				}
			}
		}
	}
	for _, container := range containers {
		for _, source := range container.EnvFrom {
			if source.ConfigMapRef != nil {
				add(manifest.ConfigMap, source.ConfigMapRef.Name, nil)
			} else if source.SecretRef != nil {
				add(manifest.Secret, source.SecretRef.Name, nil)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				add(manifest.ConfigMap, from.ConfigMapKeyRef.Name, []string{from.ConfigMapKeyRef.Key})
			} else if from != nil && from.SecretKeyRef != nil {
				add(manifest.Secret, from.SecretKeyRef.Name, []string{from.SecretKeyRef.Key})
			}
		}
	}
	return slices.SortedFunc(maps.Values(used), func(a, b Use) int { return a.ID.Compare(b.ID) })
}

// subPathsOf lists the parts of a volume that the containers mount. It gives nil for the whole volume, which includes
// one that no container mounts: a webhook may inject the container that does.
func subPathsOf(volume string, containers []corev1.Container) []string {
	var parts []string
	for _, container := range containers {
		for _, mount := range container.VolumeMounts {
			if mount.Name != volume {
				continue
			}
			// The kubelet keeps all of the files in a folder named "..data".
			part := path.Clean(mount.SubPath)
			if part == "." || strings.HasPrefix(part, "..") {
				return nil
			}
			parts = append(parts, part)
		}
	}
	return parts
}

// mountedKeys lists the keys whose files are in the mounted parts of a volume, or gives nil for all keys.
func mountedKeys(items []corev1.KeyToPath, mounted []string) []string {
	if len(items) == 0 {
		return slices.Clone(mounted) // Each file has the name of its key.
	}
	keys := []string{}
	for _, item := range items {
		holdsItem := func(part string) bool { return strings.HasPrefix(path.Clean(item.Path)+"/", part+"/") }
		if mounted == nil || slices.ContainsFunc(mounted, holdsItem) {
			keys = append(keys, item.Key)
		}
	}
	return keys
}
