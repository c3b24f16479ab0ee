package podnetwork

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"example.com/bootstrap/internal/kube"
)

// allocationTime is far longer than a running controller manager takes to give a node its range.
const allocationTime = 10 * time.Second

// The sizes that kubeadm's documentation and k3s use for a whole pod network.
const (
	usualIPv4Bits = 16
	usualIPv6Bits = 56
)

// Answer is the pod network to use.
type Answer struct {
	CIDRs   []netip.Prefix
	Warning string
}

// Conclude settles the pod network for a CNI that needs each node to have its own range.
// The error is a *kube.PermanentError if that will never be so, and plain while it is too early to tell.
func (e Evidence) Conclude(configured []netip.Prefix) (Answer, error) {
	if len(e.Allocated) == 0 && len(e.Declared) == 0 {
		if e.KubeadmHasNone || e.Unallocated > allocationTime {
			return Answer{}, &kube.PermanentError{
				Message: "this cluster gives its nodes no pod CIDR, and the CNI can't work without",
				Advice: "create the cluster with `kubeadm init --pod-network-cidr=10.244.0.0/16`, " +
					"or run kube-controller-manager with --allocate-node-cidrs=true and --cluster-cidr",
			}
		}
		// With no sign either way, a range that the user gave is taken on trust.
		if e.Unallocated > 0 || len(configured) == 0 {
			return Answer{}, errors.New("no node has a pod CIDR yet; with none to come, see kubeadm's --pod-network-cidr")
		}
	}
	switch {
	case len(configured) > 0:
		return Answer{CIDRs: configured}, e.check(configured)
	case len(e.Declared) > 0:
		return Answer{CIDRs: e.Declared}, nil
	}
	guess := enclose(e.Allocated)
	return Answer{guess, fmt.Sprintf("guessed the pod network %s from the nodes' ranges; set network.pod_network_cidr to be sure", Join(guess))}, nil
}

func (e Evidence) check(configured []netip.Prefix) error {
	actual := e.Allocated
	if len(actual) == 0 {
		actual = e.Declared
	}
	for _, inner := range actual {
		sameFamily := func(outer netip.Prefix) bool { return outer.Addr().Is4() == inner.Addr().Is4() }
		if i := slices.IndexFunc(configured, sameFamily); i >= 0 && !configured[i].Overlaps(inner) {
			return &kube.PermanentError{
				Message: fmt.Sprintf("network.pod_network_cidr is %s, but the cluster gives its nodes addresses from %s", Join(configured), inner),
				Advice:  "leave pod_network_cidr out, or set it to what the cluster was created with",
			}
		}
	}
	return nil
}

// enclose gives, for each family, a range of the usual size that is widened until it holds all.
func enclose(ranges []netip.Prefix) []netip.Prefix {
	var enclosing []netip.Prefix
	for _, inner := range ranges {
		i := slices.IndexFunc(enclosing, func(outer netip.Prefix) bool { return outer.Addr().Is4() == inner.Addr().Is4() })
		if i < 0 {
			bits := usualIPv6Bits
			if inner.Addr().Is4() {
				bits = usualIPv4Bits
			}
			i, enclosing = len(enclosing), append(enclosing, netip.PrefixFrom(inner.Addr(), min(bits, inner.Bits())).Masked())
		}
		for !enclosing[i].Contains(inner.Addr()) {
			enclosing[i] = netip.PrefixFrom(enclosing[i].Addr(), enclosing[i].Bits()-1).Masked()
		}
	}
	return enclosing
}

// Strings words each range.
func Strings(ranges []netip.Prefix) []string {
	var texts []string
	for _, prefix := range ranges {
		texts = append(texts, prefix.String())
	}
	return texts
}

// Join is the inverse of Parse.
func Join(ranges []netip.Prefix) string { return strings.Join(Strings(ranges), ",") }
