package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"example.com/bootstrap/internal/cmdline"
	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/profile"
	"example.com/bootstrap/internal/scaffold"
	"example.com/bootstrap/internal/source"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	inFolder(t, map[string]string{"old/cluster.yaml": "mine"})
	expect(t, "init --kubeconfig absent", 2, "cannot read the kubeconfig absent")
	expect(t, "init -c absent/cluster.yml", 2, "cannot write absent/cluster.yml: no such file")
	expect(t, "init", 0, "fitted to no cluster: KUBECONFIG names none", "Wrote cluster.yml")
	expect(t, "init", 2, "cluster.yml exists already")
	expect(t, "init -c other.yml -o json", 0, `"other.yml"`)
	expect(t, "init -c -", 0, "cert-manager:")

	t.Chdir("old")
	expect(t, "init", 2, "cluster.yaml exists already")
	if data, _ := os.ReadFile("cluster.yaml"); string(data) != "mine" || cmdline.DefaultConfigFile() != "cluster.yaml" {
		t.Errorf("the user's file is changed or hidden: %s", data)
	}
}

func TestInitAddonWorksAsItSays(t *testing.T) {
	inFolder(t, nil)
	_, config, _ := strings.Cut(expect(t, "init --addon shop", 0, "addons/shop/addon.yml"), "cluster.yml:")
	check(t, os.WriteFile("cluster.yml", []byte(config), 0o644))
	expect(t, "render", 0, "greeting: hello", "name: shop\n  namespace: shop")
	expect(t, "init --addon shop", 2, "addons/shop exists already")
	expect(t, "init --addon ../out", 2, "lowercase letters")
	expect(t, "init --addon flannel", 0, "will hide the built-in addon")
}

func TestEveryFormOfInitsFileIsValidWithAllUncommented(t *testing.T) {
	inFolder(t, nil)
	catalog, err := definition.NewCatalog(source.Files{}, nil)
	check(t, err)
	offered := regexp.MustCompile(`(?m)^( *)# ( *[a-z_-]+:| +- )`)
	for name, cluster := range map[string]*profile.Profile{
		"none":        nil,
		"no pod CIDR": {NoPodCIDRs: true, LoneControlPlane: true},
		"hostile":     {Version: "v1\nbad: 1", CNI: "x\u2028bad: 1", Installed: []string{"\nbad: 1"}, Present: map[string]string{"cert-manager": "x\rbad: 1"}},
	} {
		text, err := scaffold.Config(cluster)
		check(t, err)
		check(t, os.WriteFile("cluster.yml", offered.ReplaceAll(text, []byte("$1$2")), 0o644))
		// Some built-in addons download their manifests, which is all that may be missing.
		var out, errs strings.Builder
		Run(t.Context(), []string{"bootstrap", "validate", "--offline", "--cache-dir", t.TempDir()}, Streams{Out: &out, Err: &errs})
		for line := range strings.Lines(errs.String()) {
			if !strings.Contains(line, "is not in the cache") {
				t.Errorf("%s: %s%s", name, line, text)
			}
		}
		for _, builtIn := range catalog.Names() {
			if cluster == nil && !strings.Contains(string(text), builtIn) {
				t.Errorf("the file does not offer %s", builtIn)
			}
		}
	}
}
