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
	// Declared is what the cluster was set up with, where its distribution tells.
	Declared []netip.Prefix
	// Kubeadm says that kubeadm made the cluster.
	Kubeadm bool
	// KubeadmHasNone says that kubeadm was run without a pod network.
	KubeadmHasNone bool
	// Allocated is the ranges that nodes have been given.
	Allocated []netip.Prefix
	// Unallocated is how long the controller manager has left a node without a range.
	Unallocated time.Duration
}

// Gather reads the evidence. What this user may not read counts as absent.
func Gather(ctx context.Context, client *kube.Client) (Evidence, error) {
	core := client.Typed.CoreV1()
	var (
		nodes    *corev1.NodeList
		managers *corev1.PodList
		kubeadm  *corev1.ConfigMap
		account  *corev1.ServiceAccount
		reads    errgroup.Group
	)
	reads.Go(func() error { return optional(&nodes)(core.Nodes().List(ctx, metav1.ListOptions{Limit: 100})) })
	reads.Go(func() error {
		return optional(&managers)(core.Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "component=kube-controller-manager"}))
	})
	reads.Go(func() error {
		return optional(&kubeadm)(core.ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kubeadm-config", metav1.GetOptions{}))
	})
	reads.Go(func() error {
		return optional(&account)(core.ServiceAccounts(metav1.NamespaceSystem).Get(ctx, "default", metav1.GetOptions{}))
	})
	if err := reads.Wait(); err != nil {
		return Evidence{}, err
	}

	// The running flags are the best witness: they may have been edited since kubeadm ran.
	var e Evidence
	for _, pod := range managers.Items {
		for _, container := range pod.Spec.Containers {
			e.declare(FlagValue(slices.Concat(container.Command, container.Args), "--cluster-cidr"))
		}
	}
	if text, ok := kubeadm.Data["ClusterConfiguration"]; ok {
		e.Kubeadm = true
		e.readKubeadm(text)
	}
	for _, node := range nodes.Items {
		e.readNode(node)
		// The default ServiceAccount shows since when the controller manager runs.
		if len(node.Spec.PodCIDRs) == 0 && !account.CreationTimestamp.IsZero() {
			now := client.ServerTime()
			e.Unallocated = max(e.Unallocated, min(now.Sub(node.CreationTimestamp.Time), now.Sub(account.CreationTimestamp.Time)))
		}
	}
	return e, nil
}

// optional stores a result, or an empty one for what is absent or off limits.
func optional[T any](to **T) func(*T, error) error {
	return func(value *T, err error) error {
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			value, err = new(T), nil
		}
		*to = value
		return err
	}
}

func (e *Evidence) declare(text string) {
	if len(e.Declared) == 0 {
		e.Declared, _ = Parse(text) // Unreadable text is no evidence.
	}
}

func (e *Evidence) readKubeadm(text string) {
	var config struct {
		Networking struct {
			PodSubnet string `json:"podSubnet"`
		} `json:"networking"`
	}
	if yaml.Unmarshal([]byte(text), &config) == nil {
		e.declare(config.Networking.PodSubnet)
		e.KubeadmHasNone = config.Networking.PodSubnet == "" && !strings.Contains(text, "allocate-node-cidrs")
	}
}

// rancherDefault is the pod network of k3s and RKE2 unless --cluster-cidr is given.
const rancherDefault = "10.42.0.0/16"

func (e *Evidence) readNode(node corev1.Node) {
	for _, text := range node.Spec.PodCIDRs {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			e.Allocated = append(e.Allocated, prefix)
		}
	}
	for _, annotation := range []string{"k3s.io/node-args", "rke2.io/node-args"} {
		var args []string
		if json.Unmarshal([]byte(node.Annotations[annotation]), &args) == nil && slices.Contains(args, "server") {
			e.declare(FlagValue(args, "--cluster-cidr"))
			e.declare(rancherDefault)
		}
	}
}

// FlagValue joins the values that a command line gives a flag, with commas.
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
