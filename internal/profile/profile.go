// Package profile finds out what kind of cluster this is and what it already has, for `bootstrap init`.
package profile

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/health"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/podnetwork"
)

// Profile is what a cluster.yml must fit.
type Profile struct {
	Version      string `json:"version"`
	Distribution string `json:"distribution,omitempty"`
	// CNI says why the cluster needs none from us. It is empty only where one is plainly missing.
	CNI string `json:"cni,omitempty"`
	// NoPodCIDRs says that the nodes get no range of their own, which flannel needs.
	NoPodCIDRs bool `json:"noPodCIDRs,omitempty"`
	// LoneControlPlane says that every node has the control plane's taint.
	LoneControlPlane bool `json:"loneControlPlane,omitempty"`
	// Present says, for a built-in addon, what already does its job.
	Present map[string]string `json:"present"`
	// Installed lists the addons that a config of the default name has installed.
	Installed []string `json:"installed,omitempty"`
}

// providers are the API groups that show a built-in addon's job to be done.
var providers = map[string]string{
	"cert-manager.io": "cert-manager", "monitoring.coreos.com": "prometheus", "metrics.k8s.io": "metrics-server",
	"metallb.io": "metallb", "traefik.io": "traefik",
}

// Read asks everything once, and writes nothing. What this user may not read counts as unknown.
// The function installed lists the addons that a config of the default name has installed, in any order.
func Read(ctx context.Context, client *kube.Client, installed func(context.Context) ([]string, error)) (*Profile, error) {
	info, err := client.Typed.ServerVersionWithContext(ctx)
	if err != nil {
		return nil, err
	}
	var (
		groups     metav1.APIGroupList
		nodes      []corev1.Node
		daemonSets []appsv1.DaemonSet
		evidence   podnetwork.Evidence
		reads      errgroup.Group

		storage, ingress string
		nodesUnknown     bool
	)
	p := &Profile{Version: info.GitVersion, Present: map[string]string{}}
	read := func(work func() error) {
		reads.Go(func() error {
			if err := work(); !apierrors.IsForbidden(err) {
				return err
			}
			return nil
		})
	}
	read(func() error { return client.Typed.RESTClient().Get().AbsPath("/apis").Do(ctx).Into(&groups) })
	read(func() (err error) {
		evidence, err = podnetwork.Gather(ctx, client)
		return err
	})
	read(func() error {
		list, err := client.Typed.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 100})
		nodes, nodesUnknown = list.Items, err != nil
		return err
	})
	read(func() error {
		list, err := client.Typed.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{})
		daemonSets = list.Items
		return err
	})
	read(func() error {
		list, err := client.Typed.StorageV1().StorageClasses().List(ctx, metav1.ListOptions{})
		for _, class := range list.Items {
			if class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
				storage = "the cluster has the default StorageClass " + class.Name
			}
		}
		return err
	})
	read(func() error {
		list, err := client.Typed.NetworkingV1().IngressClasses().List(ctx, metav1.ListOptions{})
		if len(list.Items) > 0 {
			ingress = "the cluster has the IngressClass " + list.Items[0].Name
		}
		return err
	})
	read(func() (err error) {
		p.Installed, err = installed(ctx)
		slices.Sort(p.Installed)
		return err
	})
	if err := reads.Wait(); err != nil {
		return nil, err
	}

	for _, group := range groups.Groups {
		p.has(providers[group.Name], "the cluster serves "+group.Name)
	}
	p.has("local-path-storage", storage)
	p.has("traefik", ingress)
	p.Distribution = distributionOf(p.Version, nodes, evidence)
	p.readShipped(nodes)
	p.CNI = cmp.Or(p.CNI, findCNI(daemonSets, nodes))
	if nodesUnknown {
		p.CNI = cmp.Or(p.CNI, "this user may not list nodes, so the cluster is taken to have one")
	}
	_, refusal := evidence.Conclude(nil)
	p.NoPodCIDRs = kube.IsPermanent(refusal)
	p.LoneControlPlane = len(nodes) > 0 && !slices.ContainsFunc(nodes, takesOrdinaryPods)
	return p, nil
}

func (p *Profile) has(addon, why string) {
	if addon != "" && why != "" {
		p.Present[addon] = why
	}
}

func takesOrdinaryPods(node corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && slices.Contains(manifest.ControlPlaneTaints, taint.Key)
	})
}

func findCNI(daemonSets []appsv1.DaemonSet, nodes []corev1.Node) string {
	for _, set := range daemonSets {
		if manifest.ConfiguresCNI(&set.Spec.Template.Spec) {
			return "the cluster runs DaemonSet " + set.Namespace + "/" + set.Name
		}
	}
	// A kubelet turns Ready only once it has a network configuration.
	for _, node := range nodes {
		if health.DiagnoseNode(&node).Reason == "" {
			return "node " + node.Name + " is Ready, so the cluster has one"
		}
	}
	return ""
}
