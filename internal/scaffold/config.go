// Package scaffold writes the starter files of `bootstrap init`. It never overwrites a file.
package scaffold

import (
	"bytes"
	_ "embed"
	"fmt"
	"strings"
	"text/template"
	"unicode"

	"example.com/bootstrap/internal/profile"
)

//go:embed cluster.yml.tmpl
var configTemplate string

// addonEntry is one addon in the generated cluster.yml. An entry that is not enabled is commented out.
type addonEntry struct {
	Name, About string
	Lines       []string // the YAML under the addon's name
	Enabled     bool
	Present     string // what in the cluster already does the addon's job; if set, only this is written
}

// addonEntries lists the addons that the file offers. Config relies on cert-manager being first and the example
// addon last.
func addonEntries(cluster *profile.Profile) []addonEntry {
	selfSignedKubelets := cluster != nil && (cluster.Distribution == "kubeadm" || cluster.Distribution == "kind")
	// Under strict_readiness a LoadBalancer Service is awaited, which would never end where nothing gives it an address.
	service := "service: {type: NodePort} # or LoadBalancer, with metallb or a cloud's load balancer to give it an address"
	if cluster != nil && (cluster.Present["metallb"] != "" || cluster.Distribution == "EKS" || cluster.Distribution == "GKE") {
		service = "service: {type: LoadBalancer}"
	}
	return []addonEntry{
		{Name: "cert-manager", About: "TLS certificates.", Lines: []string{"self_signed_ca: {enabled: true} # a ClusterIssuer named cluster-ca"}, Enabled: true},
		{Name: "prometheus", About: "Monitoring and alerts.", Lines: []string{"retention: 15d"}},
		{Name: "metrics-server", About: "Metrics for `kubectl top` and autoscalers.", Lines: []string{
			fmt.Sprintf("verify_kubelet_tls: %t # the kubelets of kubeadm and kind sign their own certificates, and need false", !selfSignedKubelets),
		}},
		{Name: "local-path-storage", About: "Volumes on the nodes' own disks."},
		{Name: "traefik", About: "An ingress controller.", Lines: []string{service}},
		{Name: "metallb", About: "Addresses for Services of type LoadBalancer. Its manifests are downloaded.", Lines: []string{
			"address_pools: [{name: default, addresses: [192.0.2.240-192.0.2.250]}] # unused ones on the nodes' network",
		}},
		{Name: "hello", About: "Your own addon: `objects`, `manifests: [./folder]`, `kustomize` or `chart`.", Lines: []string{
			"namespace: hello", "objects:", "  - {apiVersion: v1, kind: ConfigMap, metadata: {name: hello}, data: {greeting: hello}}",
		}},
	}
}

// Config returns the text of a cluster.yml that fits the cluster. If cluster is nil, the file installs no CNI,
// because a second CNI beside an existing one would break the cluster's network.
func Config(cluster *profile.Profile) ([]byte, error) {
	data := struct {
		Cluster  *profile.Profile
		Tolerate bool
		Entries  []addonEntry
	}{Entries: addonEntries(cluster)}
	if cluster != nil {
		sanitized := *cluster
		sanitized.Version, sanitized.CNI = sanitizeComment(sanitized.Version), sanitizeComment(sanitized.CNI)
		data.Cluster, data.Tolerate = &sanitized, sanitized.LoneControlPlane
		for i, e := range data.Entries {
			data.Entries[i].Present = sanitizeComment(sanitized.Present[e.Name])
		}
		// A cluster.yml must list an addon, so the example addon is enabled if cert-manager is left out.
		data.Entries[len(data.Entries)-1].Enabled = data.Entries[0].Present != ""
	}
	join := func(words []string, separator string) string { return sanitizeComment(strings.Join(words, separator)) }
	parsed, err := template.New("cluster.yml").Funcs(template.FuncMap{"join": join}).Parse(configTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = parsed.Execute(&text, data)
	return text.Bytes(), err
}

// sanitizeComment replaces line breaks and other unprintable characters with spaces, so that text read from the
// cluster cannot end the YAML comment that it is written in.
func sanitizeComment(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
