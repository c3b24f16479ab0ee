package main

import (
	"fmt"
	"slices"
	"strings"
)

// figure reads one number from a usage.
type figure func(usage) float64

func wallSeconds(u usage) float64   { return u.Wall.Seconds() }
func cpuSeconds(u usage) float64    { return u.CPU.Seconds() }
func serverSeconds(u usage) float64 { return u.ServerCPU.Seconds() }
func peakMB(u usage) float64        { return float64(u.PeakBytes) / 1e6 }
func requestCount(u usage) float64  { return float64(len(u.Requests)) }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func medianOf(trials []trial, pass int, read figure) float64 {
	var values []float64
	for _, t := range trials {
		values = append(values, read(t[pass]))
	}
	return median(values)
}

// pair words the medians of the first install and of the rerun.
func pair(trials []trial, format string, read figure) string {
	return fmt.Sprintf(format+" / "+format, medianOf(trials, 0, read), medianOf(trials, 1, read))
}

func printTable(head []string, rows [][]string) {
	fmt.Printf("| %s |\n%s|\n", strings.Join(head, " | "), strings.Repeat("|---", len(head)))
	for _, row := range rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
	fmt.Println()
}
