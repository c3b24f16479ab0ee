package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhereAVariableComesFrom(t *testing.T) {
	in := files{
		"base/cluster.yml": `
vars_files: [first.yml, second.json, {path: absent.yml, optional: true}]
vars: {c: base-vars, d: base-vars, e: base-vars, flag: base-vars, N: base-vars, T: base-vars, m: {p: 1, q: 1, r: 1}}
addons: {a: {o: ["${a}", "${b}", "${c}", "${d}", "${e}", "${flag}", "${N}", "${T}", "${m}"]}}`,
		"base/first.yml":   "{a: first, b: first}",
		"base/second.json": "{\n\t\"b\": \"second\",\n\t\"c\": \"second\"\n}",
		"top.yml":          "extends: base/cluster.yml\nvars_files: top.env\nvars: {e: top-vars, T: null, m: {q: 2, r: null}}",
		"top.env":          "d=top-file\ne=top-file",
		"without.yml":      "extends: base/cluster.yml\nvars: null\nvars_files: null\naddons: {a: {o: ['${a:-none}', '${N}']}}",
	}.input("top.yml")
	want := `['first','second','base-vars','top-file','top-vars','a,b=${c}','base-vars','true',{'p':1,'q':2}]`
	if got := mergedJSON(t, in, "addons", "a", "o"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if in.Paths = []string{"without.yml"}; mergedJSON(t, in, "addons", "a", "o") != `['none','3']` {
		t.Error("null has not removed the variables beneath")
	}
}

func TestWhatAVariableGives(t *testing.T) {
	const vars = `
vars_files: [sub/vars.yml, .env.local]
vars:
  number: 3
  quoted: "3"
  version: 1.10
  empty: ""
  list: [1, "${number}", {a: "$${N}"}]
  alias: ${list}
  nested: {inner: "${list}"}
  url: https://${host}/${N}
  host: h
  again: ${number}
  unused: ${UNSET}
  unread: ${file:absent}
`
	for written, want := range map[string]string{
		"${number}":                `3`,
		`"${number}"`:              `'3'`,
		"${quoted}":                `'3'`,
		"${version}":               `'1.10'`,
		"${again}":                 `3`,
		"${empty:-x}":              `'x'`,
		"${url}":                   `'https://h/3'`,
		`"${list}"`:                `[1,'3',{'a':'${N}'}]`,
		"${alias:-x}":              `[1,'3',{'a':'${N}'}]`,
		"${nested}":                `{'inner':[1,'3',{'a':'${N}'}]}`,
		"${raw}":                   `'${N} $${N} ${'`,
		"${raws}":                  `['${list}',{'a':'${N}'}]`,
		"${file:sub/text}":         `'a: ${N}\n'`,
		"x${file:sub/${host}.txt}": `'x5'`,
		"${file:sub/h.txt}":        `'5'`,
		"$${file:absent}":          `'${file:absent}'`,
		"${PORT}":                  `80`,
		"${QUOTED}":                `'80'`,
		"${PLAIN}":                 `'a=b #c ${N}\nd'`,
		"${SINGLE}":                `'a\\nb'`,
	} {
		in := files{
			"cluster.yml":  vars + "addons:\n  a:\n    o: " + written,
			"sub/vars.yml": "raw: ${N} $${N} ${\nraws: ['${list}', {a: '${N}'}]\nnot-a-name: 1",
			".env.local":   "# comment\r\nPORT=80\r\n\nexport QUOTED=\"80\"\nPLAIN=a=b #c ${N}\\nd\nSINGLE='a\\nb'\n",
			"sub/text":     "a: ${N}\n", "sub/h.txt": "5",
		}.input("cluster.yml")
		if got := mergedJSON(t, in, "addons", "a", "o"); got != want {
			t.Errorf("%s gave %s, want %s", written, got, want)
		}
	}
}

func TestKeysOfAVariable(t *testing.T) {
	const base = `
vars_files: [{path: source.yml, name: source}, {path: absent.yml, name: absent, optional: true}]
vars:
  db: {host: low, port: 5432, pin: "7", read-only: true, gone: 1, url: "${db.host}:${db.port}", pool: "${pools.small}"}
  pools: {small: {min: 1, max: 2}}
  alias: ${db}
  flags: {kept: 1, set: 1, deep: "${pools.small}"}
  again: ${flags}
`
	for written, want := range map[string]string{
		"${db.host}":                `'top'`,
		"${db.port}":                `5432`,
		"${db.pin}":                 `'7'`,
		"${db.read-only}":           `true`,
		"x://${db.url}/":            `'x://top:5432/'`,
		"${db.pool}":                `{'max':2,'min':1}`,
		"${alias.pool.max}":         `2`,
		"${db.gone:-x}":             `'x'`,
		"${db.no.such:-x}":          `'x'`,
		"${absent.key:-x}":          `'x'`,
		"${N.key:-x}":               `'x'`,
		"${source.spec.tag}":        `'1.10'`,
		"${source.spec.raw}":        `'${N}'`,
		"${spec:-not at the top}":   `'not at the top'`,
		"${file:${db.host}.txt}":    `'text'`,
		"${flags.set}":              `2`,
		"${again.set}":              `2`,
		"${again.kept}":             `'again'`,
		"${only.flag}":              `'${N}'`,
		"${flags}":                  `{'deep':{'max':9,'min':1},'kept':1,'new':{'key':'x'},'set':2}`,
		"${again}":                  `{'deep':{'max':9,'min':1},'kept':'again','new':{'key':'x'},'set':2}`,
		"${again.deep}":             `{'max':9,'min':1}`,
		"${flags.deep.max}${N:-no}": `'93'`,
	} {
		in := files{
			"base.yml":   base + "addons:\n  a:\n    o: " + written,
			"top.yml":    "extends: base.yml\nvars: {db: {host: top, gone: null}}",
			"source.yml": "spec: {tag: 1.10, raw: '${N}'}",
			"top.txt":    "text",
		}.input("top.yml")
		in.Vars = map[string]string{"flags.set": "2", "flags.new.key": "x", "flags.deep.max": "9", "again.kept": "again", "only.flag": "${N}"}
		if got := mergedJSON(t, in, "addons", "a", "o"); got != want {
			t.Errorf("%s gave %s, want %s", written, got, want)
		}
	}
}

func TestVariablesChooseLayersAndFiles(t *testing.T) {
	in := files{
		"top.yml":          "extends: [base/cluster.yml, '${size}-${env}.yml']\nvars: {env: prod}",
		"base/cluster.yml": "vars: {env: dev, size: big, ca: '${file:ca}'}\nvars_files: ['${env}.yml', '${region}.yml']",
		"base/prod.yml":    "region: north",
		"base/north.yml":   "zone: north-1",
		"base/ca":          "beside the base",
		"big-prod.yml":     "addons: {a: {o: '${zone}, ${ca}'}}",
	}.input("top.yml")
	if got := mergedJSON(t, in, "addons", "a", "o"); got != `'north-1, beside the base'` {
		t.Errorf("got %s", got)
	}
}

func TestProblemsOfVariables(t *testing.T) {
	bomb := func(format string) string {
		text := "vars:\n  v0: []\n"
		if !strings.HasPrefix(format, "[") {
			text = "vars:\n  v0: ''\n"
		}
		for i := range 40 {
			text += fmt.Sprintf("  v%d: "+format+"\n", i+1, i, i)
		}
		return text + "addons: {a: {o: '${v40}'}}"
	}
	for name, c := range map[string]struct{ text, want string }{
		"a cycle":            {"vars:\n  a: x${b}\n  b: ${a}\naddons: {a: {o: '${b}'}}", "cluster.yml:2: the variables form a cycle: a uses b uses a"},
		"an unused cycle":    {"vars: {a: ['${a}']}\naddons: {a: {}}", "cluster.yml:1: the variables form a cycle: a uses a"},
		"unset within":       {"vars:\n  a: ${UNSET}\naddons: {a: {o: '${a:-x}', p: '${a}'}}", "cluster.yml:2: the variable UNSET is not set"},
		"misspelt":           {"vars: {domain: a}\naddons: {a: {o: '${domian}'}}", `cluster.yml:2: the variable domian is not set; did you mean "domain"?`},
		"a list in text":     {"vars: {l: [1]}\naddons: {a: {o: 'a${l}'}}", "cluster.yml:2: the variable l is a list or mapping (cluster.yml:1)"},
		"a misspelt key":     {"vars: {db: {host: a}}\naddons: {a: {o: '${db.hots}'}}", `cluster.yml:2: the variable db.hots is not set; did you mean "db.host"?`},
		"a misspelt mapping": {"vars: {redis: {host: a}}\naddons: {a: {o: '${redsi.host}'}}", `cluster.yml:2: the variable redsi.host is not set; did you mean "redis.host"?`},
		"an unset key":       {"addons: {a: {o: '${db.host}'}}", "cluster.yml:1: the variable db.host is not set; set it in"},
		"a script":           {"addons: {a: {o: \"cd /\\necho ${ARGS}\"}}", "cluster.yml:1: the variable ARGS is not set; export it, set it in `vars` or with --var, or give a default: ${ARGS:-value}; to keep ${ARGS} as it is, write $${ARGS}"},
		"a key of text":      {"vars: {db: a}\naddons: {a: {o: '${db.host.name:-x}'}}", "cluster.yml:2: the variable db is not a mapping, so it has no key host"},
		"a key of a flag":    {"vars: {flag: {a: 1}}\naddons: {a: {o: '${flag.a}'}}", "cluster.yml:2: the variable flag is not a mapping"},
		"no key":             {"addons: {a: {o: '${db.}'}}", "cluster.yml:1: malformed variable"},
		"a cycle of keys":    {"vars:\n  a:\n    x: -${a.y}\n    y: ${a.x}\naddons: {a: {}}", "cluster.yml:3: the variables form a cycle: a.x uses a.y uses a.x"},
		"a key of itself":    {"vars: {a: '${a.b}'}\naddons: {a: {o: '${a}'}}", "cluster.yml:1: the variables form a cycle: a uses a"},
		"a key in itself":    {"vars: {a: {b: ['${a.b}']}}\naddons: {a: {}}", "cluster.yml:1: the variables form a cycle: a.b uses a.b"},
		"a bad file name":    {"vars_files: {path: vars.yml, name: a.b}", "cluster.yml:1: the name of an entry of vars_files must be"},
		"a bad name":         {"vars: {a-b: 1}\naddons: {a: {}}", `cluster.yml:1: the variable name "a-b" must be`},
		"no mapping":         {"vars: [a]\naddons: {a: {}}", "cluster.yml:1: vars must be a mapping"},
		"a missing file":     {"addons: {a: {o: '${file:absent}'}}", "cluster.yml:1: cannot read absent"},
		"a binary file":      {"addons: {a: {o: '${file:binary}'}}", "cluster.yml:1: binary is not UTF-8"},
		"no file named":      {"addons: {a: {o: '${file:}'}}", "cluster.yml:1: malformed variable"},
		"missing vars":       {"vars_files: absent.yml\naddons: {a: {o: '${a}'}}", "cluster.yml:1: vars_files: cannot read absent.yml"},
		"no path":            {"vars_files: {optional: true}", "cluster.yml:1: an entry of vars_files needs a path"},
		"a bad dotenv line":  {"vars_files: bad.env", "bad.env:2: a line of a dotenv file must be"},
		"a wrong value":      {"vars_files: vars.yml\naddons: {a: '${body}'}", "vars.yml:3: timeout must be"},
		"unset in a path":    {"extends: ${UNSET}.yml", "cluster.yml:1: the variable UNSET is not set"},
		"a path that shifts": {"vars_files: ${env:-vars}.yml\naddons: {a: {}}", "cluster.yml:1: ${env:-vars}.yml was taken as vars.yml, but a file that was read after that makes it prod.yml"},
		"a bomb of text":     {bomb("${v%d}${v%d}"), "cluster.yml:1: the file's variables expand to more than"},
		"a bomb of keys":     {"addons: {a: {o: '${a" + strings.Repeat(".a", 20000) + "}'}}", "cluster.yml:1: the file's variables expand to more than"},
		"a bomb in a path":   {bomb("${v%d}${v%d}") + "\nextends: x${v40}", "cluster.yml:44: the file's variables expand to more than"},
		"a bomb of lists":    {bomb("['${v%d}', '${v%d}']"), "cluster.yml:1: the file's variables expand to more than"},
	} {
		t.Run(name, func(t *testing.T) {
			expectProblems(t, files{"cluster.yml": c.text, "binary": "\xff", "bad.env": "A=1\nno assignment", "vars.yml": "env: prod\nbody:\n  timeout: 1"}.input("cluster.yml"), c.want)
		})
	}
}

func TestWhatAnAddonLacksIsItsOwnProblem(t *testing.T) {
	for _, value := range []string{"${text}", "${list}", "${file:absent}"} {
		c, err := Load(files{"c.yml": "vars: {text: '${UNSET}', list: ['${UNSET}']}\naddons: {a: {}, b: {o: '" + value + "'}}"}.input("c.yml"))
		if without := c.Err(func(addon string) bool { return addon == "a" }); err == nil || without != nil {
			t.Errorf("%s gave %v with b, and %v without", value, err, without)
		}
	}
}
