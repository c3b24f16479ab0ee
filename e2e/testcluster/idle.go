package testcluster

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	// clockTick is the unit of CPU time in /proc.
	clockTick  = 10 * time.Millisecond
	idleWindow = 300 * time.Millisecond
)

// CPUTime is what the control plane's running programs have used so far. It is 0 on systems other than Linux.
func (c *Cluster) CPUTime() (total time.Duration) {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	for _, p := range []*process{c.etcd, c.apiServer, c.controllerManager, c.scheduler} {
		if p != nil {
			total += p.cpuTime()
		}
	}
	return total
}

func (p *process) cpuTime() time.Duration {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	_, afterName, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(afterName)
	if len(fields) < 13 {
		return 0
	}
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * clockTick
}

// AwaitIdle returns once the control plane uses less than a fifth of a core.
// It has work left for some seconds after it starts, and after a CRD is written.
func (c *Cluster) AwaitIdle(ctx context.Context) error {
	for ctx.Err() == nil {
		before := c.CPUTime()
		pause(ctx, idleWindow)
		if c.CPUTime()-before < idleWindow/5 {
			break
		}
	}
	return ctx.Err()
}
