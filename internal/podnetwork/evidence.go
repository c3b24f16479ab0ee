// Package podnetwork finds out which addresses a cluster gives its pods. Kubernetes has no API for that.
package podnetwork

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/kube"
)

// Evidence is what a cluster shows of its pod network.
type Evidence struct {
	// Declared is the pod network that the cluster was set up with, if its distribution publishes that.
	Declared []netip.Prefix
	// Kubeadm says that kubeadm made the cluster.
	Kubeadm bool
	// KubeadmHasNone says that kubeadm was run without a pod network.
	KubeadmHasNone bool
	// Allocated lists the ranges that nodes have been given.
	Allocated []netip.Prefix
	// Unallocated is the longest time for which a running controller manager has left a node without a range.
	Unallocated time.Duration
}

// Gather reads the evidence from the nodes, the controller manager's pods and kubeadm's ConfigMap. What this user may
// not read counts as absent.
func Gather(ctx context.Context, client *kube.Client) (Evidence, error) {
	core := client.Typed.CoreV1()
	var (
		nodes          *corev1.NodeList
		managerPods    *corev1.PodList
		kubeadm        *corev1.ConfigMap
		defaultAccount *corev1.ServiceAccount
		reads          errgroup.Group
	)
	reads.Go(func() error { return storeOptional(&nodes)(core.Nodes().List(ctx, metav1.ListOptions{Limit: 100})) })
	reads.Go(func() error {
		return storeOptional(&managerPods)(core.Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "component=kube-controller-manager"}))
	})
	reads.Go(func() error {
		return storeOptional(&kubeadm)(core.ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kubeadm-config", metav1.GetOptions{}))
	})
	reads.Go(func() error {
		return storeOptional(&defaultAccount)(core.ServiceAccounts(metav1.NamespaceSystem).Get(ctx, "default", metav1.GetOptions{}))
	})
	if err := reads.Wait(); err != nil {
		return Evidence{}, err
	}

	// The controller manager's flags come first, because they may have been edited since kubeadm ran.
	var e Evidence
	for _, pod := range managerPods.Items {
		for _, container := range pod.Spec.Containers {
			e.declareOnce(FlagValue(slices.Concat(container.Command, container.Args), "--cluster-cidr"))
		}
	}
	if text, ok := kubeadm.Data["ClusterConfiguration"]; ok {
		e.Kubeadm = true
		e.readKubeadm(text)
	}
	for _, node := range nodes.Items {
		e.readNode(node)
		// The controller manager creates the default ServiceAccount, whose age therefore tells how long it has run.
		if len(node.Spec.PodCIDRs) == 0 && !defaultAccount.CreationTimestamp.IsZero() {
			now := client.ServerTime()
			e.Unallocated = max(e.Unallocated, min(now.Sub(node.CreationTimestamp.Time), now.Sub(defaultAccount.CreationTimestamp.Time)))
		}
	}
	return e, nil
}

// storeOptional returns a function that stores the result of a read. If the object is absent or forbidden, the function
// stores an empty one and returns no error.
func storeOptional[T any](to **T) func(*T, error) error {
	return func(value *T, err error) error {
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			value, err = new(T), nil
		}
		*to = value
		return err
	}
}

// declareOnce sets Declared from text, unless an earlier and so more reliable source has set it.
func (e *Evidence) declareOnce(text string) {
	if len(e.Declared) == 0 {
		e.Declared, _ = Parse(text) // Malformed text declares nothing.
	}
}

// readKubeadm adds the evidence in kubeadm's ClusterConfiguration. With no podSubnet, nodes may still get ranges if the
// configuration passes allocate-node-cidrs to the controller manager.
func (e *Evidence) readKubeadm(text string) {
	var config struct {
		Networking struct {
			PodSubnet string `json:"podSubnet"`
		} `json:"networking"`
	}
	if yaml.Unmarshal([]byte(text), &config) == nil {
		e.declareOnce(config.Networking.PodSubnet)
		e.KubeadmHasNone = config.Networking.PodSubnet == "" && !strings.Contains(text, "allocate-node-cidrs")
	}
}

// rancherDefault is the pod network of k3s and RKE2 unless --cluster-cidr is given.
const rancherDefaultCIDR = "10.42.0.0/16"

// readNode adds a node's pod CIDRs to the evidence and, for a k3s or RKE2 server, the pod network on its command line.
func (e *Evidence) readNode(node corev1.Node) {
	for _, text := range node.Spec.PodCIDRs {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			e.Allocated = append(e.Allocated, prefix)
		}
	}
	for _, annotation := range []string{"k3s.io/node-args", "rke2.io/node-args"} {
		var args []string
		if json.Unmarshal([]byte(node.Annotations[annotation]), &args) == nil && slices.Contains(args, "server") {
			e.declareOnce(FlagValue(args, "--cluster-cidr"))
			e.declareOnce(rancherDefaultCIDR)
		}
	}
}

// FlagValue returns the values that a command line gives a flag, joined with commas. It reads both "--flag value" and
// "--flag=value".
func FlagValue(args []string, flag string) string {
	var values []string
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			values = append(values, value)
		} else if arg == flag && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return strings.Join(values, ",")
}
