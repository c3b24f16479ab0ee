package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"example.com/bootstrap/internal/record"
	"example.com/bootstrap/internal/state"
)

func withoutHistory(w *workload) recipe {
	r := withBootstrap(w)
	r.files["cluster.yml"] += "history: 0\n"
	return r
}

// history measures what it costs to keep revisions, in time, writes and stored bytes.
func (b *bench) history(ctx context.Context, folders []string) error {
	w, err := b.readWorkload(ctx, folders)
	if err != nil {
		return err
	}
	b.tools = []tool{{"history: 0", withoutHistory}, {"default history", withBootstrap}}
	if err := b.race(ctx, w); err != nil {
		return err
	}
	// The proxy that counts would add to the times, so it gets runs of its own.
	var writes, stored [][]string
	for _, t := range b.tools {
		var revisions [][]string
		result, err := b.runTrial(ctx, t, w, route{counted: true, inspect: func(ctx context.Context, config *rest.Config) (err error) {
			revisions, err = storedRevisions(ctx, config)
			return err
		}})
		if err != nil {
			return err
		}
		for _, row := range revisions {
			stored = append(stored, append([]string{t.name}, row...))
		}
		writes = append(writes, []string{t.name, pair([]trial{result}, "%.0f", writeCount), describeWrites(result[1]), strconv.Itoa(len(revisions))})
	}
	printTable([]string{"config", "writes", "the rerun's writes", "revisions stored"}, writes)
	printTable([]string{"config", "addon", "revision", "its Secrets", "their bytes", "bytes of the addon's history Secret"}, stored)
	return nil
}

func writeCount(u usage) (count float64) {
	for _, r := range u.Requests {
		if r.IsWrite {
			count++
		}
	}
	return count
}

// describeWrites words a run's writes by resource, such as "2 to leases".
func describeWrites(u usage) string {
	counts := map[string]int{}
	for _, r := range u.Requests {
		if r.IsWrite {
			counts[r.Resource]++
		}
	}
	var parts []string
	for _, resource := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d to %s", counts[resource], resource))
	}
	return strings.Join(parts, ", ")
}

// storedRevisions gives a row for each revision in the cluster. It fails if a part is missing or belongs to none, as the sums would be wrong.
func storedRevisions(ctx context.Context, config *rest.Config) (rows [][]string, _ error) {
	secrets, err := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	parts := map[string]int{}
	for _, secret := range secrets.Items {
		if secret.Type == state.RevisionType {
			parts[secret.Namespace+"/"+secret.Name] = dataBytes(secret)
		}
	}
	for _, secret := range secrets.Items {
		if secret.Type != state.HistoryType {
			continue
		}
		history := record.DecodeHistory(&secret)
		if history.Unreadable != nil {
			return nil, history.Unreadable
		}
		for _, revision := range history.Revisions {
			total := 0
			for _, part := range revision.Parts {
				name := part.Namespace + "/" + part.Name
				if parts[name] == 0 {
					return nil, fmt.Errorf("the Secret %s of a revision is missing", name)
				}
				total += parts[name]
				delete(parts, name)
			}
			rows = append(rows, []string{
				secret.Labels["bootstrap/addon"], strconv.Itoa(revision.Number()), strconv.Itoa(len(revision.Parts)), strconv.Itoa(total), strconv.Itoa(dataBytes(secret)),
			})
		}
	}
	if len(parts) > 0 {
		return nil, fmt.Errorf("no history lists the Secrets %s", slices.Sorted(maps.Keys(parts)))
	}
	return rows, nil
}

func dataBytes(secret corev1.Secret) (total int) {
	for _, value := range secret.Data {
		total += len(value)
	}
	return total
}
