package podnetwork

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// Parse reads a pod network as kubeadm writes it: one range, or two with a comma for dual stack.
func Parse(text string) ([]netip.Prefix, error) {
	if text == "" {
		return nil, nil
	}
	var ranges []netip.Prefix
	for part := range strings.SplitSeq(text, ",") {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(part))
		if err != nil {
			return nil, fmt.Errorf("%q is not a range such as 10.244.0.0/16", part)
		}
		ranges = append(ranges, prefix.Masked())
	}
	if len(ranges) > 2 || (len(ranges) == 2 && ranges[0].Addr().Is4() == ranges[1].Addr().Is4()) {
		return nil, errors.New("give at most one IPv4 range and one IPv6 range")
	}
	return ranges, nil
}

// Strings returns each range in CIDR notation.
func Strings(ranges []netip.Prefix) []string {
	var texts []string
	for _, prefix := range ranges {
		texts = append(texts, prefix.String())
	}
	return texts
}

// Join is the inverse of Parse.
func Join(ranges []netip.Prefix) string { return strings.Join(Strings(ranges), ",") }
