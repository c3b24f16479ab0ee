package testcluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// volumeSource is a Secret or ConfigMap that a volume shows.
type volumeSource struct {
	kind, name string
	optional   *bool
}

// mountProblem returns the kubelet's words for the first volume whose source
// is missing, or "" if there is none.
func (k *kubelets) mountProblem(ctx context.Context, pod *corev1.Pod) (string, error) {
	if k.cluster.options.NoMounts {
		return "", nil
	}
	for _, volume := range pod.Spec.Volumes {
		for _, source := range volumeSources(volume) {
			if source.optional != nil && *source.optional {
				continue
			}
			resource := corev1.SchemeGroupVersion.WithResource(source.kind + "s")
			_, err := k.metadata.Resource(resource).Namespace(pod.Namespace).Get(ctx, source.name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s %q not found", volume.Name, source.kind, source.name), nil
			}
			if err != nil {
				return "", err
			}
		}
	}
	return "", nil
}

func volumeSources(volume corev1.Volume) (sources []volumeSource) {
	switch {
	case volume.Secret != nil:
		sources = append(sources, volumeSource{"secret", volume.Secret.SecretName, volume.Secret.Optional})
	case volume.ConfigMap != nil:
		sources = append(sources, volumeSource{"configmap", volume.ConfigMap.Name, volume.ConfigMap.Optional})
	case volume.Projected != nil:
		for _, part := range volume.Projected.Sources {
			if part.Secret != nil {
				sources = append(sources, volumeSource{"secret", part.Secret.Name, part.Secret.Optional})
			}
			// Every pod mounts the root CA. A brief wait for it would leave
			// FailedMount events at random.
			if part.ConfigMap != nil && part.ConfigMap.Name != "kube-root-ca.crt" {
				sources = append(sources, volumeSource{"configmap", part.ConfigMap.Name, part.ConfigMap.Optional})
			}
		}
	}
	return sources
}
