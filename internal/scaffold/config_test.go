package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"example.com/bootstrap/internal/config"
	"example.com/bootstrap/internal/profile"
)

// commentedOut matches the comment marker of a line of YAML that the user is invited to uncomment.
var commentedOut = regexp.MustCompile(`(?m)^( *)# ( *[a-z_-]+:| +- )`)

func parseConfig(t *testing.T, text []byte) *config.Config {
	t.Helper()
	parsed, err := config.Parse("cluster.yml", text, func(string) (string, bool) { return "", false })
	if err != nil || len(parsed.Warnings) > 0 {
		t.Fatalf("got %v and the warnings %q for\n%s", err, parsed.Warnings, text)
	}
	return parsed
}

func TestConfigFitsTheCluster(t *testing.T) {
	const hasCNI, hasIt = "the cluster runs cilium", "the cluster has one"
	everything := map[string]string{}
	for _, name := range []string{"cert-manager", "prometheus", "metrics-server", "local-path-storage", "traefik", "metallb"} {
		everything[name] = hasIt
	}
	for name, c := range map[string]struct {
		cluster                          *profile.Profile
		wantName, wantProvider, wantCIDR string
		wantAddons, wantText             string
	}{
		"no cluster gets no CNI": {wantAddons: "cert-manager", wantText: "# network:\n#   provider: flannel"},
		"a cluster with a CNI gets no second one": {
			cluster: &profile.Profile{CNI: hasCNI}, wantAddons: "cert-manager", wantText: "# No CNI is installed from here: " + hasCNI,
		},
		"a cluster with no CNI gets flannel": {
			cluster:      &profile.Profile{Version: "v1.34.0", Distribution: "kubeadm"},
			wantProvider: "flannel", wantAddons: "cert-manager flannel", wantText: "a kubeadm cluster, Kubernetes v1.34.0.",
		},
		"nodes with no pod CIDR get calico and a range": {
			cluster: &profile.Profile{NoPodCIDRs: true}, wantProvider: "calico", wantCIDR: "10.244.0.0/16", wantAddons: "calico cert-manager",
		},
		"an existing CNI needs no pod CIDR": {cluster: &profile.Profile{CNI: hasCNI, NoPodCIDRs: true}, wantAddons: "cert-manager"},
		"a lone control plane is tolerated": {
			cluster: &profile.Profile{LoneControlPlane: true}, wantProvider: "flannel", wantAddons: "cert-manager flannel",
		},
		"an addon that is present is not offered": {
			cluster:    &profile.Profile{CNI: hasCNI, Present: map[string]string{"traefik": hasIt}},
			wantAddons: "cert-manager", wantText: "# No traefik from here: " + hasIt,
		},
		"with every addon present the example is enabled": {
			cluster: &profile.Profile{CNI: hasCNI, Present: everything, LoneControlPlane: true}, wantAddons: "hello",
		},
		"a second config gets its own name": {
			cluster:  &profile.Profile{CNI: hasCNI, Installed: []string{"db", "web"}},
			wantName: "second", wantAddons: "cert-manager", wantText: "has installed db, web in this cluster",
		},
		"line breaks from the cluster stay inside their comments": {
			cluster: &profile.Profile{
				Version: "v1\nbad: 1", CNI: "x\u2028bad: 1", Installed: []string{"x\u0085bad: 1"}, Present: map[string]string{"traefik": "x\rbad: 1\x00"},
			},
			wantName: "second", wantAddons: "cert-manager", wantText: "Kubernetes v1 bad: 1.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := cmp.Or(c.cluster, &profile.Profile{})
			original := fmt.Sprint(*cluster)
			text, err := Config(c.cluster)
			if err != nil {
				t.Fatal(err)
			}
			if fmt.Sprint(*cluster) != original {
				t.Errorf("the profile was changed to %v", *cluster)
			}

			parsed := parseConfig(t, text)
			got := fmt.Sprintf("name %s, provider %q, range %v, addons %v", parsed.Name, parsed.Provider.Text, parsed.PodCIDRs, parsed.AddonNames())
			want := fmt.Sprintf("name %s, provider %q, range [%s], addons [%s]", cmp.Or(c.wantName, "default"), c.wantProvider, c.wantCIDR, c.wantAddons)
			if got != want || !strings.Contains(string(text), c.wantText) {
				t.Errorf("got  %s\nwant %s, and the text %q in\n%s", got, want, c.wantText, text)
			}

			uncommented := parseConfig(t, commentedOut.ReplaceAll(text, []byte("$1$2")))
			for _, entry := range addonEntries(nil) {
				addon := uncommented.Addon(entry.Name)
				if isPresent := cluster.Present[entry.Name] != ""; (addon == nil) != isPresent {
					t.Errorf("%s is offered: %t, but present in the cluster: %t", entry.Name, addon != nil, isPresent)
				}
				if addon != nil && addon.TolerateControlPlane != cluster.LoneControlPlane {
					t.Errorf("%s has tolerate_control_plane: %t", entry.Name, addon.TolerateControlPlane)
				}
			}
		})
	}
}

func TestKubeletTLSIsVerifiedUnlessKubeletsSignTheirOwnCertificates(t *testing.T) {
	for distribution, want := range map[string]bool{"kubeadm": false, "kind": false, "k3s": true, "": true} {
		text, err := Config(&profile.Profile{Distribution: distribution})
		if line := fmt.Sprintf("verify_kubelet_tls: %t", want); err != nil || !strings.Contains(string(text), line) {
			t.Errorf("%q gave %v, want %q in\n%s", distribution, err, line, text)
		}
	}
}
