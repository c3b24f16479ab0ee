package podnetwork

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"example.com/bootstrap/internal/kube"
)

// allocationGracePeriod is far longer than a running controller manager takes to give a node its range.
const allocationGracePeriod = 10 * time.Second

// The sizes that kubeadm's documentation and k3s use for a whole pod network.
const (
	usualIPv4Bits = 16
	usualIPv6Bits = 56
)

// Answer is the pod network to use, with a warning for the user if it is a guess.
type Answer struct {
	CIDRs   []netip.Prefix
	Warning string
}

// Conclude chooses the pod network for a CNI that needs each node to have its own range. It prefers the configured
// network, then the declared one, then a guess from the nodes' ranges. The error is a *kube.PermanentError if the nodes
// will never get ranges or the configured network contradicts them. Any other error means that it is too early to tell,
// and the caller should gather the evidence again.
func (e Evidence) Conclude(configured []netip.Prefix) (Answer, error) {
	if len(e.Allocated) == 0 && len(e.Declared) == 0 {
		if e.KubeadmHasNone || e.Unallocated > allocationGracePeriod {
			return Answer{}, &kube.PermanentError{
				Message: "this cluster gives its nodes no pod CIDR, and the CNI can't work without",
				Advice: "create the cluster with `kubeadm init --pod-network-cidr=10.244.0.0/16`, " +
					"or run kube-controller-manager with --allocate-node-cidrs=true and --cluster-cidr",
			}
		}
		// A configured network is trusted, unless some node is seen to be waiting for its range.
		if e.Unallocated > 0 || len(configured) == 0 {
			return Answer{}, errors.New("no node has a pod CIDR yet; with none to come, see kubeadm's --pod-network-cidr")
		}
	}
	switch {
	case len(configured) > 0:
		return Answer{CIDRs: configured}, e.checkConfigured(configured)
	case len(e.Declared) > 0:
		return Answer{CIDRs: e.Declared}, nil
	}
	guess := enclosingRanges(e.Allocated)
	return Answer{guess, fmt.Sprintf("guessed the pod network %s from the nodes' ranges; set network.pod_network_cidr to be sure", Join(guess))}, nil
}

// checkConfigured returns a *kube.PermanentError if a range of the cluster does not overlap the configured range of the
// same IP family.
func (e Evidence) checkConfigured(configured []netip.Prefix) error {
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

// enclosingRanges guesses the pod network from the nodes' ranges. For each IP family it starts with a network of the
// usual size, and widens that until it holds the start of every range.
func enclosingRanges(ranges []netip.Prefix) []netip.Prefix {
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
