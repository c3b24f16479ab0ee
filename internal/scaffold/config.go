// Package scaffold writes the files that `bootstrap init` starts a user with. It never overwrites one.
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

// entry is one addon in the file. One that is not enabled is written as a comment.
type entry struct {
	Name, About string
	Lines       []string
	Enabled     bool
	Present     string // what does its job already
}

func entries(cluster *profile.Profile) []entry {
	selfSigned := cluster != nil && (cluster.Distribution == "kubeadm" || cluster.Distribution == "kind")
	return []entry{
		{Name: "cert-manager", About: "TLS certificates.", Lines: []string{"self_signed_ca: {enabled: true} # a ClusterIssuer named cluster-ca"}, Enabled: true},
		{Name: "prometheus", About: "Monitoring and alerts.", Lines: []string{"retention: 15d"}},
		{Name: "metrics-server", About: "Metrics for `kubectl top` and autoscalers.", Lines: []string{
			fmt.Sprintf("verify_kubelet_tls: %t # the kubelets of kubeadm and kind sign their own certificates, and need false", !selfSigned),
		}},
		{Name: "local-path-storage", About: "Volumes on the nodes' own disks."},
		{Name: "traefik", About: "An ingress controller."},
		{Name: "metallb", About: "Addresses for Services of type LoadBalancer. Its manifests are downloaded.", Lines: []string{
			"address_pools: [{name: default, addresses: [192.0.2.240-192.0.2.250]}] # unused ones on the nodes' network",
		}},
		{Name: "hello", About: "Your own addon: `objects`, `manifests: [./folder]`, `kustomize` or `chart`.", Lines: []string{
			"namespace: hello", "objects:", "  - {apiVersion: v1, kind: ConfigMap, metadata: {name: hello}, data: {greeting: hello}}",
		}},
	}
}

// Config words a cluster.yml that fits a cluster. With a nil profile it installs no CNI, which beside another would do harm.
func Config(cluster *profile.Profile) ([]byte, error) {
	data := struct {
		Cluster  *profile.Profile
		Tolerate bool
		Entries  []entry
	}{Entries: entries(cluster)}
	if cluster != nil {
		fit := *cluster
		fit.Version, fit.CNI = forComment(fit.Version), forComment(fit.CNI)
		data.Cluster, data.Tolerate = &fit, fit.LoneControlPlane
		for i, e := range data.Entries {
			data.Entries[i].Present = forComment(fit.Present[e.Name])
		}
		// A file must list an addon.
		data.Entries[len(data.Entries)-1].Enabled = data.Entries[0].Present != ""
	}
	join := func(words []string, separator string) string { return forComment(strings.Join(words, separator)) }
	parsed, err := template.New("cluster.yml").Funcs(template.FuncMap{"join": join}).Parse(configTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = parsed.Execute(&text, data)
	return text.Bytes(), err
}

// forComment keeps the cluster's text from ending the comment that it stands in.
func forComment(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
