package main

import (
	"fmt"
	"os"
)

// ticks are the machine's CPU time so far: what it used, and what it wanted but its hypervisor gave to others.
// Both are 0 on systems other than Linux.
type ticks struct{ used, stolen float64 }

func readTicks() ticks {
	stat, _ := os.ReadFile("/proc/stat")
	var user, nice, system, idle, iowait, irq, softirq, steal float64
	_, _ = fmt.Sscanf(string(stat), "cpu %f %f %f %f %f %f %f %f", &user, &nice, &system, &idle, &iowait, &irq, &softirq, &steal)
	return ticks{user + nice + system + irq + softirq, steal}
}

// percentStolenSince is one sign that a virtual machine was slow, and not the tool.
func percentStolenSince(before ticks) float64 {
	now := readTicks()
	stolen := now.stolen - before.stolen
	return 100 * stolen / max(1, stolen+now.used-before.used)
}
