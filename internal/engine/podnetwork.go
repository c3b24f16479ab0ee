package engine

import (
	"context"
	"net/netip"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/podnetwork"
)

// PodCIDRs gives the cluster's pod network, or checks the configured one against it.
// With perNode, a cluster whose nodes get no part of it is refused, and a young one is waited for.
func (e *Engine) PodCIDRs(ctx context.Context, configured []netip.Prefix, perNode bool) ([]netip.Prefix, error) {
	var answer podnetwork.Answer
	err := e.insist(ctx, "the cluster's pod network", func(ctx context.Context) error {
		evidence, err := podnetwork.Gather(ctx, e.Client)
		if err != nil {
			return err
		}
		if answer, err = evidence.Conclude(configured); !perNode && err != nil {
			answer = podnetwork.Answer{CIDRs: configured}
			return nil
		}
		return err
	})
	if answer.Warning != "" && perNode {
		e.tell(event.TypeWarning, "", nil, "%s", answer.Warning)
	}
	return answer.CIDRs, err
}
