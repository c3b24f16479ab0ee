package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"example.com/bootstrap/internal/manifest"
)

const scaleAddons = 100

func parseSize(text string) (int, error) {
	size, err := strconv.Atoi(text)
	if err != nil || size < 10*scaleAddons || size%scaleAddons != 0 {
		return 0, fmt.Errorf("-objects takes multiples of %d from %d on, not %q", scaleAddons, 10*scaleAddons, text)
	}
	return size, nil
}

func (b *bench) scale(ctx context.Context) error {
	var rows [][]string
	for _, size := range b.sizes {
		w, err := madeUpWorkload(size)
		if err != nil {
			return err
		}
		trials := make([]trial, b.runs)
		for i := range trials {
			if trials[i], err = b.runTrial(ctx, tool{ours, withBootstrap}, w, route{counted: true}); err != nil {
				return err
			}
		}
		rows = append(rows, []string{
			strconv.Itoa(size), pair(trials, "%.2f", wallSeconds), pair(trials, "%.2f", cpuSeconds), pair(trials, "%.0f", requestCount), pair(trials, "%.0f", peakMB),
		})
	}
	fmt.Printf("%d addons, to Ready. First install / unchanged rerun, medians of %d.\n\n", scaleAddons, b.runs)
	printTable([]string{"objects", "time, s", "bootstrap's CPU, s", "requests", "peak memory, MB"}, rows)
	return nil
}

// Each addon starts with these, where NAME is its name.
var addonBase = []string{
	`{apiVersion: v1, kind: Namespace, metadata: {name: NAME}}`,
	`{apiVersion: apps/v1, kind: Deployment, metadata: {name: app, namespace: NAME}, spec: {selector: {matchLabels: {app: NAME}},
	  template: {metadata: {labels: {app: NAME}}, spec: {serviceAccountName: o0, containers: [{name: app, image: app, envFrom: [{configMapRef: {name: o0}}]}]}}}}`,
	`{apiVersion: v1, kind: Service, metadata: {name: app, namespace: NAME}, spec: {selector: {app: NAME}, ports: [{port: 80}]}}`,
}

// Then it takes these in turn, where META stands for the metadata, and ROUND counts the turns.
var addonFilling = []string{
	`{apiVersion: v1, kind: ServiceAccount, META}`,
	`{apiVersion: v1, kind: ConfigMap, META, data: {settings: ` + strings.Repeat("x", 1000) + `}}`,
	`{apiVersion: v1, kind: Secret, META, stringData: {password: not-a-secret}}`,
	`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, META, rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}]}`,
	`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, META,
	  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: oROUND}, subjects: [{kind: ServiceAccount, name: oROUND, namespace: NAME}]}`,
}

func madeUpWorkload(size int) (*workload, error) {
	documents := append([]string(nil), addonBase...)
	for i := range size/scaleAddons - len(addonBase) {
		text := strings.Replace(addonFilling[i%len(addonFilling)], "META", "metadata: {name: oROUND, namespace: NAME, labels: {app: NAME}}", 1)
		documents = append(documents, strings.ReplaceAll(text, "ROUND", strconv.Itoa(i/len(addonFilling))))
	}
	template := strings.ReplaceAll(strings.Join(documents, "\n---\n"), "\t", " ")
	w := &workload{wait: true}
	for i := range scaleAddons {
		name := fmt.Sprintf("addon-%d", i)
		objects, err := manifest.Parse(name, []byte(strings.ReplaceAll(template, "NAME", name)))
		if err != nil {
			return nil, err
		}
		if err := w.add(name, objects); err != nil {
			return nil, err
		}
	}
	return w, nil
}
