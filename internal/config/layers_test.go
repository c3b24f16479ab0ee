package config

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/source"
	"example.com/bootstrap/internal/yamltree"
)

type files map[string]string

func (f files) input(paths ...string) Input {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return Input{
		Paths: paths, Files: source.Files{FS: fsys}, Vars: map[string]string{"flag": "a,b=${c}"},
		LookupEnv: func(name string) (string, bool) { value, ok := environment[name]; return value, ok },
	}
}

// mergedJSON gives the value at a path of the merged tree, as JSON with ' for ".
func mergedJSON(t *testing.T, in Input, path ...string) string {
	t.Helper()
	c, err := Load(in)
	if err != nil {
		t.Fatal(err)
	}
	node := c.root
	for _, key := range path {
		_, node = yamltree.Entry(node, key)
	}
	text, err := json.Marshal(c.Reader().Value(node))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), `"`, `'`)
}

// expectProblems checks that a config has one problem for each text, which starts with that text.
func expectProblems(t *testing.T, in Input, want ...string) {
	t.Helper()
	_, err := Load(in)
	var got []string
	if err != nil {
		got = strings.Split(err.Error(), "\n")
	}
	matches := len(got) == len(want)
	for i := 0; matches && i < len(want); i++ {
		matches = strings.HasPrefix(got[i], want[i])
	}
	if !matches {
		t.Errorf("the problems are\n%v\nwant\n%s", err, strings.Join(want, "\n"))
	}
}

func TestHowAnAddonMerges(t *testing.T) {
	sum, other := strings.Repeat("a", 64), strings.Repeat("b", 64)
	const remote = `repo: "https://r", name: web, version: 1.0.0`
	for _, c := range []struct{ name, lower, upper, want string }{
		{"mappings merge", `{o: {a: 1, b: {c: 1}}}`, `{o: {b: {d: 2}}}`, `{'o':{'a':1,'b':{'c':1,'d':2}}}`},
		{"null removes", `{namespace: a, o: {a: 1, b: 1}, values: {a: 1}, patches: [{path: a}]}`, `{namespace: null, o: {a: null}, values: null, patches: null}`, `{'o':{'b':1}}`},
		{"a null body changes nothing", `{namespace: a}`, `null`, `{'namespace':'a'}`},
		{"over a null body", `null`, `{namespace: a}`, `{'namespace':'a'}`},
		{"a list replaces", `{manifests: [a, b], o: [1]}`, `{manifests: [c], o: []}`, `{'manifests':['c'],'o':[]}`},
		{"so does a lone item", `{objects: {kind: A, a: 1}, exclude: {kind: A}, ignore: {target: {kind: A}}}`, `{objects: {kind: B, b: null}, exclude: {name: b}, ignore: {target: {name: b}}}`,
			`{'exclude':{'name':'b'},'ignore':{'target':{'name':'b'}},'objects':{'b':null,'kind':'B'}}`},
		{"lists that add up", `{values_files: a, patches: {path: a}, edits: [{target: a}]}`, `{values_files: [b], patches: {patch: {a: null}}, edits: {target: b}}`,
			`{'edits':[{'target':'a'},{'target':'b'}],'patches':[{'path':'a'},{'patch':{'a':null}}],'values_files':['a','b']}`},
		{"an option named edits doesn't", `{edits: {a: 1}}`, `{edits: {b: 2}}`, `{'edits':{'a':1,'b':2}}`},
		{"nor does a value named patches", `{values: {patches: [a]}}`, `{values: {patches: [b]}}`, `{'values':{'patches':['b']}}`},
		{"a null in values is passed on", `{values: {a: {b: 1}, c: null}}`, `{values: {a: {b: null}, d: null}}`, `{'values':{'a':{'b':null},'c':null,'d':null}}`},
		{"an overridden variable may be unset", `{namespace: "${UNSET}", values: {a: "${file:absent}", b: "${UNSET}"}, o: "${UNSET}"}`, `{namespace: a, values: {a: 1, b: {c: 1}}, o: null}`,
			`{'namespace':'a','values':{'a':1,'b':{'c':1}}}`},
		{"variables merge as if written in place", `{values: "${mapping}", values_files: "${list}"}`, `{values: {b: 2}, values_files: "${list}"}`, `{'values':{'a':1,'b':2},'values_files':['x','x']}`},
		{"only the version", `{chart: {` + remote + `}}`, `{chart: {version: 2.0.0}}`, `{'chart':{'name':'web','repo':'https://r','version':'2.0.0'}}`},
		{"from repo to path", `{chart: {release: r, sha256: ` + sum + `, ` + remote + `}}`, `{chart: {path: p}}`, `{'chart':{'path':'p','release':'r'}}`},
		{"from path to repo", `{chart: {path: p, release: r}}`, `{chart: {` + remote + `}}`, `{'chart':{'name':'web','release':'r','repo':'https://r','version':'1.0.0'}}`},
		{"a mirror keeps the pin", `{chart: {sha256: ` + sum + `, ` + remote + `}}`, `{chart: {repo: "https://m", version: 1.0.0}}`, `{'chart':{'name':'web','repo':'https://m','sha256':'` + sum + `','version':'1.0.0'}}`},
		{"a new pin", `{chart: {sha256: ` + sum + `, ` + remote + `}}`, `{chart: {version: 2.0.0, sha256: ` + other + `}}`, `{'chart':{'name':'web','repo':'https://r','sha256':'` + other + `','version':'2.0.0'}}`},
		{"no pin", `{chart: {sha256: ` + sum + `, ` + remote + `}}`, `{chart: {version: 2.0.0, sha256: null}}`, `{'chart':{'name':'web','repo':'https://r','version':'2.0.0'}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := files{
				"base.yml": "vars: {mapping: {a: 1}, list: [x]}\naddons: {a: " + c.lower + "}",
				"top.yml":  "extends: base.yml\naddons: {a: " + c.upper + "}",
			}.input("top.yml")
			if got := mergedJSON(t, in, "addons", "a"); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestTopLevelKeysMerge(t *testing.T) {
	in := files{
		"base.yml":  "x-unused: ${UNSET}\nx-a: &a {namespace: 'n${N}'}\nname: shop\ncontext: c\naddon_paths: a\nnetwork: {provider: a}\naddons: {a: *a}",
		"empty.yml": "# nothing yet",
		"top.yml":   "extends: [base.yml, empty.yml]\ncontext: null\naddon_paths: [b]\nnetwork: {pod_network_cidr: 10.0.0.0/8}\naddons:",
	}.input("top.yml")
	want := `{'addon_paths':['a','b'],'addons':{'a':{'namespace':'n3'}},'name':'shop','network':{'pod_network_cidr':'10.0.0.0/8','provider':'a'}}`
	if got := mergedJSON(t, in); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestALayerThatIsReachedTwiceCountsOnce(t *testing.T) {
	layer := func(name, extends, more string) string {
		return fmt.Sprintf("{extends: [%s], addons: {a: {values_files: %s, %s}}}", extends, name, more)
	}
	tree := files{
		"base.yml": layer("base", "", "o: base"), "left.yml": layer("left", "base.yml", "o: left"),
		"sub/right.yml": layer("right", "../link.yml", ""), "top.yml": layer("top", "left.yml, sub/right.yml", ""),
	}
	for paths, want := range map[string]string{
		"top.yml":                  `{'o':'left','values_files':['base','left','right','top']}`,
		"left.yml sub/right.yml":   `{'o':'left','values_files':['base','left','right']}`,
		"base.yml left.yml":        `{'o':'left','values_files':['base','left']}`,
		"left.yml base.yml":        `{'o':'left','values_files':['base','left']}`,
		"left.yml sub/../left.yml": `{'o':'left','values_files':['base','left']}`,
	} {
		in := tree.input(strings.Fields(paths)...)
		in.Files.FS.(fstest.MapFS)["link.yml"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("base.yml")}
		if got := mergedJSON(t, in, "addons", "a"); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", paths, got, want)
		}
	}
}

func TestPathsAndPositionsAreThoseOfTheFileThatWroteThem(t *testing.T) {
	c, err := Load(files{
		"base/cluster.yml": "addon_paths: addons\naddons:\n  a:\n    chart: {path: chart}\n    values_files: v.yml\n" +
			"    objects:\n      - apiVersion: v1\n        kind: ConfigMap\n        metadata: {name: a}\n        data: ${data}",
		"prod/cluster.yml": "extends: ../base/cluster.yml\naddons:\n  a: {values_files: v.yml, chart: {release: r}}\nvars:\n  data:\n    key: 1",
	}.input("prod/cluster.yml"))
	if err != nil {
		t.Fatal(err)
	}
	a, r := c.Addon("a"), c.Reader()
	objects, err := r.Objects(a.Objects[0], r.Value(a.Objects[0]))
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(Path(c.AddonPaths[0]), Path(a.Chart.Path), Path(a.ValuesFiles[0].Word), Path(a.ValuesFiles[1].Word), objects[0].Locate("metadata.name"), objects[0].Locate("data.key"))
	if want := "base/addons base/chart base/v.yml prod/v.yml base/cluster.yml:9 prod/cluster.yml:6\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	printed := c.Merged(func(string) bool { return true }, &redact.Redactor{}).Value().(map[string]any)
	if got := fmt.Sprint(printed["addon_paths"], printed["addons"].(map[string]any)["a"].(map[string]any)["values_files"]); got != "../base/addons[../base/v.yml v.yml]" {
		t.Errorf("the printed paths are %s", got)
	}
}

func TestProblemsOfLayers(t *testing.T) {
	pinned := "addons:\n  a:\n    chart: {repo: 'https://r', name: a, version: 1, sha256: " + strings.Repeat("a", 64) + "}"
	for name, c := range map[string]struct {
		top, base string
		want      []string
	}{
		"each in its file": {"extends: base.yml\naddons:\n  a: {adopt: maybe}\nextend: x", "\n\n\naddons:\n  a: {timeout: 1, needs: z}", []string{
			"base.yml:5: timeout must be", "top.yml:3: adopt must be", `top.yml:4: unknown key "extend" in the file; did you mean "extends"?`, `base.yml:5: addon "a" needs "z"`,
		}},
		"a missing layer":        {"\nextends: [absent.yml]\naddons: {a: {needs: b}}", "", []string{"top.yml:2: extends: cannot read absent.yml"}},
		"outside the FS":         {"extends: ../x.yml", "", []string{"top.yml:1: extends: cannot read ../x.yml: the path is outside"}},
		"a cycle":                {"extends: base.yml", "\nextends: top.yml", []string{"base.yml:2: the layers form a cycle: top.yml extends base.yml extends top.yml"}},
		"itself":                 {"extends: ./top.yml", "", []string{"top.yml:1: the layers form a cycle: top.yml extends top.yml"}},
		"no path":                {"extends: [{a: b}, '${EMPTY}']", "", []string{"top.yml:1: an entry of extends must be a single value", "top.yml:1: an entry of extends is empty"}},
		"invalid YAML":           {"extends: base.yml", "a: 1\n\tb: 2", []string{"base.yml:2: invalid YAML"}},
		"no mapping":             {"extends: base.yml", "[a]", []string{"base.yml:1: the file must be a mapping"}},
		"a duplicate key":        {"extends: base.yml", "addons: {a: {}}\naddons: {}", []string{`base.yml:2: "addons" is already set on line 1`}},
		"a disabled provider":    {"extends: base.yml\naddons: {a: {enabled: false}}", "network: {provider: a}", []string{`top.yml:2: addon "a" is disabled, but`}},
		"a stale pin":            {"extends: base.yml\naddons: {a: {chart: {version: 2}}}", pinned, []string{"top.yml:2: this changes the chart that the sha256 at base.yml:3 pins"}},
		"a mapping that is lost": {"extends: base.yml\naddons: {a: {values: {a: 1}}}", "addons: {a: {values: '${UNSET}'}}", []string{"base.yml:1: the variable UNSET is not set"}},
	} {
		t.Run(name, func(t *testing.T) {
			expectProblems(t, files{"top.yml": c.top, "base.yml": c.base}.input("top.yml"), c.want...)
		})
	}
}

func TestTheFilesOfARepeatedFlagMustAgree(t *testing.T) {
	for _, c := range []struct{ first, second, want string }{
		{"", "", ""},
		{"name: default\nstate_namespace: kube-system\ncontext: ''", "", ""},
		{"name: shop", "name: ${UNSET:-shop}", ""},
		{"name: shop", "extends: 1.yml", ""},
		{"extends: shop.yml", "name: shop", ""},
		{"name: shop", "", `1.yml:2: name is "shop" for 1.yml, and unset for 2.yml;`},
		{"", "extends: shop.yml", `shop.yml:1: name is unset for 1.yml, and "shop" for 2.yml;`},
		{"name: shop", "extends: 1.yml\nname: other", `2.yml:2: name is "shop" for 1.yml, and "other" for 2.yml;`},
		{"state_namespace: a", "state_namespace: b", "2.yml:1: state_namespace is"},
		{"context: staging", "context: prod", "2.yml:1: context is"},
		{"extends: shop.yml", "extends: [other.yml, shop.yml]", `other.yml:1: name is "shop" for 1.yml, and "other" for the files together;`},
	} {
		in := files{"1.yml": "addons: {a: {}}\n" + c.first, "2.yml": c.second, "shop.yml": "name: shop", "other.yml": "name: other"}.input("1.yml", "2.yml")
		if c.want == "" {
			expectProblems(t, in)
		} else {
			expectProblems(t, in, c.want)
		}
	}
}
