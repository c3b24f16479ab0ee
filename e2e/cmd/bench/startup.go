package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// startsPerRun makes up for the noise in so short a time.
const startsPerRun = 20

func (b *bench) startup(ctx context.Context) error {
	commands := [][]string{{b.bootstrap, "version"}, {filepath.Join(b.peers, "kubectl"), "version", "--client"}}
	milliseconds := make([][]float64, len(commands))
	for range b.runs * startsPerRun {
		for i, command := range commands {
			cmd := exec.CommandContext(ctx, command[0], command[1:]...)
			cmd.Env = []string{"HOME=" + b.scratch}
			start := time.Now()
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w\n%s", cmd, err, output)
			}
			milliseconds[i] = append(milliseconds[i], time.Since(start).Seconds()*1000)
		}
	}
	own, peer := median(milliseconds[0]), median(milliseconds[1])
	fmt.Printf("Start-up, medians of %d.\n\n", b.runs*startsPerRun)
	printTable([]string{"`bootstrap version`", "`kubectl version --client`", "ratio"},
		[][]string{{fmt.Sprintf("%.0f ms", own), fmt.Sprintf("%.0f ms", peer), fmt.Sprintf("%.2fx", own/peer)}})
	return nil
}
