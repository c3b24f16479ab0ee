package connect

import (
	"context"
	"net/netip"

	"example.com/bootstrap/internal/podnetwork"
	"example.com/bootstrap/internal/wait"
)

// PodCIDRs gives the cluster's pod network, or checks the configured one against it. If an addon requires
// each node to have a part of it, a cluster whose nodes get none is refused, and a young one is waited for.
func PodCIDRs(ctx context.Context, runner wait.Runner, configured []netip.Prefix, required bool) ([]netip.Prefix, error) {
	var answer podnetwork.Answer
	err := runner.Retry(ctx, "the cluster's pod network", func(ctx context.Context) error {
		evidence, err := podnetwork.Gather(ctx, runner.Client)
		if err != nil {
			return err
		}
		if answer, err = evidence.Conclude(configured); !required && err != nil {
			answer = podnetwork.Answer{CIDRs: configured}
			return nil
		}
		return err
	})
	if answer.Warning != "" && required {
		runner.Emit.Warnf("", nil, "%s", answer.Warning)
	}
	return answer.CIDRs, err
}
