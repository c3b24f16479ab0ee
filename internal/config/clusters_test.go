package config

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/bootstrap/internal/source"
)

// loadCluster reads the given files of -c, which are called 1.yml, 2.yml and so on, beside some that they may name.
func loadCluster(cluster string, named ...string) (*Config, error) {
	files := fstest.MapFS{
		"sites/edge.yml":   {Data: []byte("image_repository: edge.example.com\nhistory: 3\nkubeconfig: edge.conf")},
		"sites/oslo.yml":   {Data: []byte("keep: 5")},
		"sites/nested.yml": {Data: []byte("clusters: {b: {context: b}}")},
		"sites/waved.yml":  {Data: []byte("wave: 2")},
	}
	in := Input{Cluster: cluster, Files: source.Files{FS: files}, LookupEnv: func(string) (string, bool) { return "", false }}
	for i, text := range named {
		in.Paths = append(in.Paths, fmt.Sprintf("%d.yml", i+1))
		files[in.Paths[i]] = &fstest.MapFile{Data: []byte(text + "\naddons: {flannel: {}}")}
	}
	return Load(in)
}

func TestTheListOfClustersNeedsNothingOfAnyOne(t *testing.T) {
	c, err := loadCluster("",
		"name: ${site}\nvars: {late: 9}\nvars_files: ['${site}.yml']\nclusters: {b: {wave: '${late}', labels: {env: prod, old: x}}, gone: {}, c: {extends: absent.yml}}",
		"name: ${site}\nclusters: {a: {wave: '${late}', vars: {late: 0}}, b: {labels: {old: null, zone: north}}, gone: null}")
	if got := fmt.Sprint(c.IsFleet, c.Clusters); err != nil || got != "true [{a 0 map[]} {c 1 map[]} {b 9 map[env:prod zone:north]}]" {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestAClustersEntryIsTheTopmostLayer(t *testing.T) {
	for want, files := range map[string][]string{
		"default a  10 ": {"clusters: {a: {context: a}, b: {context: b, history: 1}}"},
		"default  sites/edge.conf 3 edge.example.com": {"history: 7\nclusters: {a: {extends: sites/edge.yml}}"},
		"own a sites/edge.conf 4 edge.example.com":    {"clusters: {a: {extends: sites/edge.yml, name: own, context: a, history: 4}}"},
		"default admin kube/oslo 5 ":                  {"context: admin\nhistory: ${keep}\nvars_files: ['sites/${site}.yml']\nclusters: {a: {kubeconfig: 'kube/${site}', vars: {site: oslo}}}"},
		"default a  2 ":                               {"clusters: {a: {context: a, history: 1}}", "history: 9\nclusters: {a: {history: 2}}"},
	} {
		c, err := loadCluster("a", files...)
		if got := fmt.Sprintf("%s %s %s %d %s", c.Name, c.Context, c.Kubeconfig, c.History, c.ImageRepository); err != nil || got != want {
			t.Errorf("%q: got %q and %v, want %q", files, got, err, want)
		}
	}
}

func TestProblemsOfClusters(t *testing.T) {
	for _, c := range []struct{ cluster, file, want string }{
		{"", "clusters:", "1.yml:1: clusters lists no cluster"},
		{"", "clusters: [a]", "clusters must be a mapping"},
		{"", "clusters: {'a*': {}}", "the name of a cluster must be"},
		{"", "clusters: {a: {wave: first}}", "wave must be a whole number"},
		{"", "clusters: {a: {labels: {env: 'two words'}}}", "the label env is not valid"},
		{"", "cluster_id: '${id:-}'", "cluster_id is empty"},
		{"", "kubeconfig: admin.conf", `unknown key "kubeconfig"`},
		{"a", "vars: {keep: 1}\nclusters: {a: {context: a, wave: '${keep}', vars_files: sites/oslo.yml}}", "changes a variable that its wave or labels use"},
		{"a", `clusters: {a: {kubeconfig: "${file:sites/edge.yml}"}}`, "kubeconfig has several lines"},
		{"a", "clusters: {a: }", "cluster a needs a `context` or a `kubeconfig` of its own"},
		{"a", "context: shared\nclusters: {a: {history: 1}}", "1.yml:2: cluster a needs a `context`"},
		{"a", "context: shared\nclusters: {a: {kubeconfig: '${file_name:-}'}}", "kubeconfig is empty"},
		{"a", "clusters: {a: {context: a, contxt: b}}", `unknown key "contxt"`},
		{"a", "clusters: {a: {context: a, extends: sites/nested.yml}}", "sites/nested.yml:1: `clusters` can't stand in a cluster's own layer"},
		{"a", "clusters: {a: {context: a, extends: sites/waved.yml}}", "wave must stand in the cluster's own entry"},
	} {
		if _, err := loadCluster(c.cluster, c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.file, err, c.want)
		}
	}
	if _, err := loadCluster("", "cluster_id: one", "cluster_id: two"); err == nil || !strings.Contains(err.Error(), "must agree") {
		t.Errorf("two files for different clusters gave %v", err)
	}
}
