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

// Profile holds the facts about a cluster to which `bootstrap init` fits a new cluster.yml.
type Profile struct {
	Version      string `json:"version"`
	Distribution string `json:"distribution,omitempty"`
	// CNI says why bootstrap need not install a CNI. It is empty only if the cluster clearly has none.
	CNI string `json:"cni,omitempty"`
	// NoPodCIDRs says that the nodes get no pod CIDR, without which flannel does not work.
	NoPodCIDRs bool `json:"noPodCIDRs,omitempty"`
	// LoneControlPlane says that every node has the control plane's taint.
	LoneControlPlane bool `json:"loneControlPlane,omitempty"`
	// Present maps the name of a built-in addon to a phrase that says what already does its job.
	Present map[string]string `json:"present"`
	// Installed lists the addons that a config of the default name has installed.
	Installed []string `json:"installed,omitempty"`
}

// addonByAPIGroup maps an API group to the built-in addon that a cluster which serves the group does not need.
var addonByAPIGroup = map[string]string{
	"cert-manager.io": "cert-manager", "monitoring.coreos.com": "prometheus", "metrics.k8s.io": "metrics-server",
	"metallb.io": "metallb", "traefik.io": "traefik",
}

// Read profiles a cluster. It does not retry or write, and what this user may not read counts as unknown. The function
// installed lists, in any order, the addons that a config of the default name has installed.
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

		storage, ingress                string
		nodesUnknown, daemonSetsUnknown bool
	)
	p := &Profile{Version: info.GitVersion, Present: map[string]string{}}
	// read starts a read in the background, and ignores Forbidden.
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
		daemonSets, daemonSetsUnknown = list.Items, err != nil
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
		p.markPresent(addonByAPIGroup[group.Name], "the cluster serves "+group.Name)
	}
	p.markPresent("local-path-storage", storage)
	p.markPresent("traefik", ingress)
	p.Distribution = detectDistribution(p.Version, nodes, evidence)
	p.addBundledComponents(nodes)
	p.addObservedCNI(daemonSets, daemonSetsUnknown, nodes)
	if nodesUnknown {
		p.CNI = cmp.Or(p.CNI, "this user may not list nodes, so the cluster is taken to have one")
	}
	_, cidrErr := evidence.Conclude(nil)
	p.NoPodCIDRs = kube.IsPermanent(cidrErr)
	p.LoneControlPlane = len(nodes) > 0 && !slices.ContainsFunc(nodes, acceptsWorkloads)
	return p, nil
}

// markPresent records why the cluster does not need a built-in addon. It does nothing if either argument is empty.
func (p *Profile) markPresent(addon, reason string) {
	if addon != "" && reason != "" {
		p.Present[addon] = reason
	}
}

// acceptsWorkloads reports whether a node has no control-plane taint that keeps pods off.
func acceptsWorkloads(node corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && slices.Contains(manifest.ControlPlaneTaints, taint.Key)
	})
}

// addObservedCNI corrects what the distribution implies about the CNI by what the cluster runs.
func (p *Profile) addObservedCNI(daemonSets []appsv1.DaemonSet, daemonSetsUnknown bool, nodes []corev1.Node) {
	observed := detectCNI(daemonSets, nodes)
	p.CNI = cmp.Or(p.CNI, observed)
	// k0s puts no flags on its nodes, so `provider: custom` shows only in the absence of its CNI's DaemonSet. k0s
	// creates that as it starts, so the absence counts once another DaemonSet or a node shows that it has started.
	if p.Distribution == "k0s" && observed == "" && !daemonSetsUnknown && len(daemonSets)+len(nodes) > 0 {
		p.CNI = ""
	}
}

// detectCNI returns the evidence that the cluster has a CNI, as a phrase, or "" if there is none.
func detectCNI(daemonSets []appsv1.DaemonSet, nodes []corev1.Node) string {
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
