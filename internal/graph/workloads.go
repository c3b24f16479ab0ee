package graph

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/bootstrap/internal/manifest"
)

// linkWorkload orders an object that makes pods after all that those pods need to be admitted and to start.
func (b *builder) linkWorkload(n *Node) {
	if n.pod == nil {
		return
	}
	spec, namespace := &n.pod.Spec, n.ID.Namespace
	account := cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")
	b.linkServiceAccount(n, account)
	for _, subject := range []string{accountUser(namespace, account), "system:serviceaccounts:" + namespace, "system:serviceaccounts"} {
		for _, binding := range b.grants[subject] {
			n.after(Written, "grants its ServiceAccount rights", b.find(n, binding.ID))
			n.after(Ready, "its pods may look for that kind as they start", b.definitionsGranted(n, binding)...)
		}
	}
	for _, id := range mounts(namespace, spec) {
		n.after(Written, "its pods use it", b.find(n, id))
	}
	b.linkClass(n, manifest.PriorityClass, spec.PriorityClassName, func(class *Node) bool {
		return class.Unstructured.Object["globalDefault"] == true
	})
	if spec.RuntimeClassName != nil {
		b.linkClass(n, manifest.RuntimeClass, *spec.RuntimeClassName, nil)
	}
	for _, claim := range manifest.Maps(n.Unstructured.Object, "spec", "volumeClaimTemplates") {
		b.linkStorageClass(n, claim)
	}
	b.linkLimits(n)
}

// definitionsGranted lists the CRDs of an operator's own addon whose groups a binding opens to it.
// prometheus-operator looks for its kinds once, at start, and from then on ignores those that were missing.
func (b *builder) definitionsGranted(operator, binding *Node) []*Node {
	role := b.find(operator, roleOf(binding))
	if role == nil {
		return nil
	}
	var groups []any
	for _, rule := range manifest.Maps(role.Unstructured.Object, "rules") {
		named, _ := rule["apiGroups"].([]any)
		groups = append(groups, named...)
	}
	return b.all(operator, manifest.CRD, "", func(crd *Node) bool {
		group := manifest.DefinedKind(crd.Unstructured.Object).Group
		return crd.Addon == operator.Addon && slices.ContainsFunc(groups, func(named any) bool { return named == group })
	})
}

// mounts lists the ConfigMaps, Secrets and claims that a pod names.
func mounts(namespace string, spec *corev1.PodSpec) []manifest.ID {
	var ids []manifest.ID
	add := func(kind schema.GroupKind, name string) { ids = append(ids, manifest.NewID(kind, namespace, name)) }
	for _, secret := range spec.ImagePullSecrets {
		add(manifest.Secret, secret.Name)
	}
	for _, volume := range spec.Volumes {
		switch {
		case volume.ConfigMap != nil:
			add(manifest.ConfigMap, volume.ConfigMap.Name)
		case volume.Secret != nil:
			add(manifest.Secret, volume.Secret.SecretName)
		case volume.PersistentVolumeClaim != nil:
			add(manifest.Claim, volume.PersistentVolumeClaim.ClaimName)
		case volume.CSI != nil && volume.CSI.NodePublishSecretRef != nil:
			add(manifest.Secret, volume.CSI.NodePublishSecretRef.Name)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil {
					add(manifest.ConfigMap, source.ConfigMap.Name)
				} else if source.Secret != nil {
					add(manifest.Secret, source.Secret.Name)
				}
			}
		}
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, source := range container.EnvFrom {
			if source.ConfigMapRef != nil {
				add(manifest.ConfigMap, source.ConfigMapRef.Name)
			} else if source.SecretRef != nil {
				add(manifest.Secret, source.SecretRef.Name)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
				add(manifest.ConfigMap, from.ConfigMapKeyRef.Name)
			} else if from != nil && from.SecretKeyRef != nil {
				add(manifest.Secret, from.SecretKeyRef.Name)
			}
		}
	}
	return ids
}

// markCNI finds the DaemonSets that bring the pod network: on the host's network, with its CNI
// configuration mounted. Where network.provider names an addon, only that one counts.
func markCNI(addons []*Addon) {
	hasProvider := slices.ContainsFunc(addons, func(a *Addon) bool { return a.IsProvider })
	for _, a := range addons {
		var onHost []*Node
		recognised := false
		for _, n := range a.Nodes {
			if n.ID.GroupKind() == manifest.DaemonSet && n.pod.Spec.HostNetwork && (a.IsProvider || !hasProvider) {
				n.IsCNI = manifest.ConfiguresCNI(&n.pod.Spec)
				onHost, recognised = append(onHost, n), recognised || n.IsCNI
			}
		}
		for _, n := range onHost {
			n.IsCNI = n.IsCNI || (a.IsProvider && !recognised)
		}
		for _, n := range a.Nodes {
			n.RunsNetwork = n.IsCNI || (a.IsProvider && len(onHost) == 0 && n.ID.GroupKind() == manifest.Deployment)
		}
	}
}

// linkCNI holds back whatever needs pod networking.
func (b *builder) linkCNI() {
	markCNI(slices.Concat(b.graph.Addons, b.graph.Others))
	for _, cni := range b.nodes {
		if !cni.IsCNI {
			continue
		}
		// One that was only recognised may be a second CNI, such as Multus, and need pods itself.
		var needed map[*Node]bool
		if !cni.Addon.IsProvider {
			needed = reach(cni)
		}
		for _, n := range b.nodes {
			if n.pod != nil && !n.pod.Spec.HostNetwork && !needed[n] {
				n.after(Serving, "brings the pod network", cni)
			}
		}
	}
}
