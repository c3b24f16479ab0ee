package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"example.com/bootstrap"
	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/e2e/sopstest"
	"example.com/bootstrap/internal/download"
)

var anySum = regexp.MustCompile(`[0-9a-f]{64}`)

// everySource is a config with an addon for each way to download something.
func everySource(t *testing.T) *publisher {
	p := inPublisherFolder(t, map[string]string{
		"cluster.yml": `addons:
  repo: {chart: {repo: "http://HOST/", name: shop, version: ^1}, values_files: ["http://HOST/values.yaml"]}
  oci: {chart: {repo: "oci://HOST/cart", plain_http: true}}
  archive: {chart: {path: "http://HOST/till-1.0.0.tgz"}}
  folder: {chart: {path: umbrella}}
  plain: {manifests: ["http://HOST/plain.yaml"], kustomize: overlay}`,
		"umbrella/Chart.yaml":         "{apiVersion: v2, name: umbrella, version: 0.1.0, dependencies: [{name: part, version: ~1.0, repository: 'http://HOST'}]}",
		"umbrella/values.schema.json": `{"$ref": "http://HOST/schema.json"}`,
		"overlay/kustomization.yaml":  "resources: ['http://HOST/base.yaml', 'http://HOST/bare']",
	})
	p.release("shop", "1.0.0", "1.1.0", "2.0.0")
	p.release("cart", "1.0.0+b")
	p.release("till", "1.0.0")
	p.release("part", "1.0.1")
	for path, body := range map[string]string{"/values.yaml": "a: 1", "/schema.json": "{}", "/plain.yaml": configMap("plain"), "/base.yaml": configMap("base"), "/bare": configMap("bare")} {
		p.serve(path, body)
	}
	return p
}

func TestLockPinsEverySourceAndIsStable(t *testing.T) {
	p := everySource(t)
	expectNoWarning(t, "lock", "repo: added chart shop of", "(1.1.0)", "wrote cluster.lock (pins: 9)")
	first := p.read("cluster.lock")
	if _, got, _ := strings.Cut(anySum.ReplaceAllString(first, "SUM"), "\n"); got != `bootstrap_lock: 1
addons:
  archive:
    - url: http://HOST/till-1.0.0.tgz
      version: 1.0.0
      sha256: SUM
  folder:
    - url: http://HOST/schema.json
      sha256: SUM
    - repo: http://HOST
      chart: part
      range: ~1.0
      version: 1.0.1
      sha256: SUM
  oci:
    - repo: oci://HOST/cart
      range: '*'
      version: 1.0.0+b
      sha256: SUM
  plain:
    - url: http://HOST/bare
      sha256: SUM
    - url: http://HOST/base.yaml
      sha256: SUM
    - url: http://HOST/plain.yaml
      sha256: SUM
  repo:
    - url: http://HOST/values.yaml
      sha256: SUM
    - repo: http://HOST
      chart: shop
      range: ^1
      version: 1.1.0
      sha256: SUM
` || !strings.Contains(first, download.Sum([]byte(configMap("plain")))) {
		t.Fatalf("the lock is:\n%s", first)
	}

	p.release("shop", "1.2.0")
	p.release("cart", "3.0.0")
	p.release("part", "1.0.2")
	locked := []string{"shop-1.1.0", "cart-1.0.0-b", "part-1.0.1", "till-1.0.0", "name: bare"}
	p.expectSilent("render", locked...)
	p.expectSilent("lock", "cluster.lock is up to date")
	expectNoWarning(t, "lock --cache-dir cold -o json", `"written": false`, `"changes": []`)
	expectNoWarning(t, "fetch --cache-dir carried", "files: 9")
	p.expectSilent("render --offline --cache-dir carried", locked...)
	if p.read("cluster.lock") != first {
		t.Errorf("a rerun changed the lock to:\n%s", p.read("cluster.lock"))
	}

	expectNoWarning(t, "lock --update repo", "repo: updated chart shop of", "(1.1.0 -> 1.2.0)")
	p.expectSilent("render", "shop-1.2.0", "cart-1.0.0-b", "part-1.0.1")
	expectNoWarning(t, "lock --update")
	p.expectSilent("render", "shop-1.2.0", "cart-3.0.0", "part-1.0.2")

	expect(t, "lock repo", 2, "only after --update")
	expect(t, "lock --update rpo", 2, `did you mean "repo"?`)
	expect(t, "lock --update --offline", 2, "can't go with --offline")
}

func TestChangedBytesAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		addon  string
		change func(*publisher)
	}{
		"chart":                {"repo", func(p *publisher) { p.publish("shop", "1.1.0", configMap("swapped")) }},
		"OCI chart":            {"oci", func(p *publisher) { p.publish("cart", "1.0.0+b", configMap("swapped")) }},
		"archive":              {"archive", func(p *publisher) { p.publish("till", "1.0.0", configMap("swapped")) }},
		"subchart":             {"folder", func(p *publisher) { p.publish("part", "1.0.1", configMap("swapped")) }},
		"schema":               {"folder", func(p *publisher) { p.serve("/schema.json", "true") }},
		"values":               {"repo", func(p *publisher) { p.serve("/values.yaml", "a: 2") }},
		"manifest":             {"plain", func(p *publisher) { p.serve("/plain.yaml", configMap("swapped")) }},
		"kustomize":            {"plain", func(p *publisher) { p.serve("/base.yaml", configMap("swapped")) }},
		"kustomize, no ending": {"plain", func(p *publisher) { p.serve("/bare", configMap("swapped")) }},
	} {
		t.Run(name, func(t *testing.T) {
			p := everySource(t)
			expect(t, "lock", 0)
			first := p.read("cluster.lock")
			c.change(p)
			p.write("unlocked.yml", p.read("cluster.yml"))
			expect(t, "fetch -c unlocked.yml --cache-dir warm", 0)
			for _, line := range []string{"validate --cache-dir cold", "validate --cache-dir warm", "lock --cache-dir warm"} {
				expect(t, line, 2, "but cluster.lock:", "its content has changed", "run `bootstrap lock --update "+c.addon+"`")
			}
			expect(t, "validate --cache-dir warm --offline", 2, "run `bootstrap fetch`")
			if out := expect(t, "render", 0); strings.Contains(out, "swapped") || p.read("cluster.lock") != first {
				t.Errorf("the change was taken:\n%s", out)
			}
			expect(t, "lock --update "+c.addon, 0, c.addon+": updated")
			expectNoWarning(t, "validate --cache-dir cold")
		})
	}
}

func shopConfig(keys string) string {
	return "addons: {web: {chart: {repo: 'http://HOST', name: shop, " + keys + "}}}"
}

func TestALockThatNoLongerFits(t *testing.T) {
	p := inPublisherFolder(t, map[string]string{"cluster.yml": shopConfig("version: ^1")})
	p.release("shop", "1.0.0")
	expect(t, "lock", 0)
	p.release("shop", "1.1.0", "2.0.0")

	p.write("cluster.yml", shopConfig("version: '>=1'"))
	p.expectSilent("render", "shop-1.0.0")
	p.expectSilent("lock", "web: updated chart shop", "(1.0.0)")

	p.write("cluster.yml", shopConfig("version: ^2"))
	expect(t, "validate", 2, "cluster.yml:1: cluster.lock:5 has chart shop", `in version 1.0.0, which does not fit "^2"; run `+"`bootstrap lock`")

	// Neither another spelling of the version nor another name for the addon lets changed bytes in.
	republished := download.Sum([]byte(p.publish("shop", "1.0.0", configMap("republished"))))
	for _, text := range []string{shopConfig("version: 1.0.0"), strings.Replace(shopConfig("version: 1.0.0"), "web", "renamed", 1)} {
		p.write("cluster.yml", text)
		expect(t, "lock --cache-dir cold", 2, "its content has changed")
	}
	p.write("cluster.yml", shopConfig("version: 1.0.0, sha256: "+republished))
	expect(t, "validate", 2, "contradicts cluster.lock:5", "run `bootstrap lock`")
	expect(t, "lock", 0)
	p.expectSilent("render", "republished")

	p.write("cluster.yml", shopConfig("version: 1.0.0"))
	p.publish("shop", "1.0.0", configMap("again"))
	expect(t, "lock --update", 0, "warning", "has changed under the same version 1.0.0")

	// A version that is edited by hand doesn't get the old archive from the cache.
	p.write("cluster.yml", shopConfig("version: 1.1.0"))
	p.write("cluster.lock", strings.Replace(p.read("cluster.lock"), "1.0.0", "1.1.0", 1))
	expect(t, "validate", 2, "its content has changed")

	p.write("cluster.lock", p.read("cluster.lock")+"      colour: red\n")
	for _, line := range []string{"validate", "lock", "outdated"} {
		expect(t, line, 2, `cluster.lock:9: unknown key "colour"`, "cluster.lock is damaged")
	}
}

func TestUnusedDisabledAndUnchosenAddons(t *testing.T) {
	const web, more = "addons:\n  web: {chart: {repo: 'http://HOST', name: shop}", "\n  more: {manifests: ['http://HOST/more.yaml']}"
	p := inPublisherFolder(t, map[string]string{"prod.yml": web + "}"})
	p.release("shop", "1.0.0")
	p.serve("/more.yaml", configMap("more"))
	expect(t, "lock -c prod.yml", 0, "wrote prod.lock")
	p.release("shop", "2.0.0")

	p.write("prod.yml", web+"}"+more)
	expect(t, "validate -c prod.yml", 2, "prod.yml:3: prod.lock lacks http://", "run `bootstrap lock -c prod.yml`")
	expect(t, "render -c prod.yml --only web", 0, "shop-1.0.0", "going on without addon more")

	p.write("prod.yml", web+", enabled: false}"+more)
	expect(t, "lock -c prod.yml --update web", 2, "is disabled")
	expect(t, "lock -c prod.yml --update", 0, "more: added", "pins: 2")
	p.write("prod.yml", web+"}")
	p.expectSilent("render -c prod.yml", "shop-1.0.0")
	expect(t, "lock -c prod.yml", 0, "more: dropped", "pins: 1")

	// A failure leaves the file as it was.
	before := p.read("prod.lock")
	p.write("prod.yml", web+"}\n  gone: {manifests: ['http://HOST/gone.yaml']}")
	if expect(t, "lock -c prod.yml --update", 2, "404"); p.read("prod.lock") != before {
		t.Errorf("the lock became:\n%s", p.read("prod.lock"))
	}
}

func TestTheLockHoldsNoCredential(t *testing.T) {
	p := inPublisherFolder(t, map[string]string{
		"cluster.yml": `addons:
  web:
    chart: {repo: "http://reader:${REPO_LOGIN}@HOST?sig=${SIGNATURE}", name: shop}
    manifests: ["http://HOST/a.yaml?key=${SIGNATURE}", "http://HOST/${PATH_TOKEN}/b.yaml", "http://HOST/${TENANT}/c.yaml", "http://HOST/for${PIN}/d.yaml"]
    objects: [{apiVersion: v1, kind: Secret, metadata: {name: tenant}, stringData: {id: "${TENANT}"}}]`,
	})
	p.release("shop", "1.0.0")
	useCredentials := func(age string) {
		for name, value := range map[string]string{"REPO_LOGIN": "zq-login", "SIGNATURE": "zq-query", "PATH_TOKEN": "zq-path", "TENANT": "zq-tenant"} {
			t.Setenv(name, value+age)
		}
		p.serve("/zq-path"+age+"/b.yaml", configMap("b"))
		p.serve("/zq-tenant"+age+"/c.yaml", configMap("c"))
	}
	p.serve("/a.yaml", configMap("a"))
	t.Setenv("PIN", "zqword")
	p.serve("/forzqword/d.yaml", configMap("d"))
	useCredentials("-old")
	out := expect(t, "lock", 0) + expect(t, "outdated -o json", 0)
	first := p.read("cluster.lock")
	if strings.Contains(first+out, "zq") || strings.Contains(first, "reader") || !strings.Contains(first, "url: http://HOST/(hidden)/c.yaml") {
		t.Errorf("the lock and the output are:\n%s%s", first, out)
	}
	p.expectSilent("validate")

	// Were there a hash of a credential, another credential would change the file.
	useCredentials("-new")
	expectNoWarning(t, "validate")
	if expect(t, "lock --update", 0, "up to date"); p.read("cluster.lock") != first {
		t.Errorf("new credentials changed the lock to:\n%s", p.read("cluster.lock"))
	}
}

func TestAnAddressFromSopsIsHiddenWhole(t *testing.T) {
	key := sopstest.NewKey(t).Setenv()
	p := inPublisherFolder(t, map[string]string{"cluster.yml": "{vars_files: [vars.yaml], addons: {web: {chart: {repo: '${where}', name: shop}}}}"})
	p.write("vars.yaml", key.Encrypt("yaml", "where: http://"+p.host+"/"))
	p.release("shop", "1.0.0")
	if expect(t, "lock", 0); !strings.Contains(p.read("cluster.lock"), "- repo: (hidden)\n") {
		t.Errorf("the lock is:\n%s", p.read("cluster.lock"))
	}
	p.release("shop", "2.0.0")
	p.expectSilent("render", "shop-1.0.0")
}

func TestURLsThatDifferOnlyInWhatIsLeftOut(t *testing.T) {
	config := func(queries ...string) string {
		return "addons: {web: {manifests: ['http://HOST/get?file=" + strings.Join(queries, "', 'http://HOST/get?file=") + "']}}"
	}
	p := inPublisherFolder(t, map[string]string{"cluster.yml": config("a")})
	for _, name := range []string{"a", "b", "c"} {
		p.serve("/get?file="+name, configMap("is-"+name))
	}
	expect(t, "lock", 0)
	p.write("cluster.yml", config("b"))
	expect(t, "render", 2, "or the part of its address that the lock leaves out")
	expect(t, "render --offline", 2, "is not in the cache")
	expect(t, "lock", 2, "--update web")

	p.write("cluster.yml", config("a", "b"))
	expect(t, "lock", 0, "pins: 1")
	p.expectSilent("render", "is-a", "is-b")
	expectNoWarning(t, "render --cache-dir cold", "is-a", "is-b")

	p.serve("/get?file=b", configMap("swapped"))
	expect(t, "lock", 2, "its content has changed")
	expect(t, "render", 2, "its content has changed")
}

func TestADefinitionsSourcesAreLocked(t *testing.T) {
	p := inPublisherFolder(t, map[string]string{
		"cluster.yml":          "{addon_paths: [addons], addons: {web: {chart: {version: ^2}}, flannel: {}}}",
		"addons/web/addon.yml": "{version: 1.0.0, chart: {repo: 'http://HOST', name: shop, version: 1.0.0}, manifests: ['http://HOST/a.yaml']}",
	})
	p.release("shop", "1.0.0", "2.0.0")
	p.serve("/a.yaml", configMap("a"))
	expectNoWarning(t, "lock", "pins: 2")
	p.release("shop", "2.1.0")
	p.expectSilent("render --only web", "shop-2.0.0")
	expectTable(t, expect(t, "outdated", 0), "ADDON CHART RANGE IN-USE IN-RANGE NEWEST\nweb shop ^2 2.0.0 2.1.0 2.1.0")
}

func TestAMirrorInALayerKeepsThePins(t *testing.T) {
	p, mirror := inPublisherFolder(t, map[string]string{"cluster.yml": shopConfig("version: ^1")}), newPublisher(t)
	archive := p.publish("shop", "1.0.0", configMap("original"))
	expect(t, "lock", 0)
	mirror.release("shop", "1.0.0", "1.5.0")
	mirror.write("mirror.yml", "addons: {web: {chart: {repo: 'http://HOST'}}}")

	const layers = " -c cluster.yml -c mirror.yml"
	expect(t, "render"+layers, 0, "shop-1.5.0", "cluster.lock is not obeyed", "`bootstrap lock"+layers+"` carries its pins over to mirror.lock")
	expect(t, "lock"+layers, 2, "but cluster.lock:5 has")
	mirror.serve("/shop-1.0.0.tgz", archive)
	expectNoWarning(t, "lock"+layers, "wrote mirror.lock")
	mirror.expectSilent("render"+layers, "original")

	// A repository that lacks the version is a new source.
	other := newPublisher(t)
	other.release("shop", "1.7.0")
	other.write("cluster.yml", shopConfig("version: ^1"))
	expect(t, "validate", 2, "cluster.lock lacks chart shop")
	expectNoWarning(t, "lock", "web: added", "(1.7.0)", "web: dropped")

	expect(t, "lock -c cluster.yml -c -", 2, "standard input has no lock")
	expect(t, "validate -c cluster.yml -c -", 0, "cluster.lock is not obeyed")
}

func TestAnotherProgramsLockFileIsLeftAlone(t *testing.T) {
	for name, create := range map[string]func() error{
		"flock":  func() error { return os.WriteFile("cluster.lock", nil, 0) },
		"text":   func() error { return os.WriteFile("cluster.lock", []byte("bootstrap lock held by: [4242"), 0o644) },
		"folder": func() error { return os.Mkdir("cluster.lock", 0o755) },
		"pipe":   func() error { return syscall.Mkfifo("cluster.lock", 0o644) },
		"link":   func() error { return os.Symlink("me@host.4242", "cluster.lock") },
	} {
		t.Run(name, func(t *testing.T) {
			inPublisherFolder(t, map[string]string{"cluster.yml": shopConfig("version: ^1")}).release("shop", "1.0.0")
			clustertest.Must(t, create())
			expect(t, "validate", 0, "has no exact version")
			expect(t, "lock", 2, "cluster.lock exists, and is not a lock file of bootstrap")
		})
	}
}

func TestLockKeepsALinkAndItsMode(t *testing.T) {
	p := inPublisherFolder(t, map[string]string{"cluster.yml": shopConfig("version: ^1"), "shared/real.lock": "bootstrap_lock: 1\n"})
	p.release("shop", "1.0.0")
	clustertest.Must(t, errors.Join(os.Chmod("shared/real.lock", 0o600), os.Symlink("shared/real.lock", "cluster.lock")))
	expect(t, "lock", 0)
	left, _ := os.ReadDir("shared")
	if info, err := os.Stat("shared/real.lock"); err != nil || info.Mode() != 0o600 || len(left) != 1 || !strings.Contains(p.read("shared/real.lock"), "1.0.0") {
		t.Errorf("got %v, %v and the files %v", info, err, left)
	}
}

func TestAGitBaseIsListedAndNotPinned(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil || testing.Short() {
		t.Skip("runs git")
	}
	p := inPublisherFolder(t, map[string]string{
		"cluster.yml": "addons: {app: {kustomize: app}}", "cluster.lock": "bootstrap_lock: 1\n",
		"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("a"),
	})
	var commit []byte
	for _, command := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -m base", "rev-parse HEAD"} {
		var err error
		commit, err = exec.CommandContext(t.Context(), "git", strings.Fields("-C base "+command)...).Output()
		clustertest.Must(t, err)
	}
	base, _ := filepath.Abs("base")
	p.write("app/kustomization.yaml", "resources: ['file://"+base+"?submodules=false']")
	expect(t, "validate", 2, "cluster.lock lacks file://")
	expect(t, "lock", 0, "which the lock cannot pin")
	expect(t, "validate", 0, "which the lock cannot pin")
	p.write("app/kustomization.yaml", "resources: ['file://"+base+"?submodules=false&ref="+strings.TrimSpace(string(commit))+"']")
	expectNoWarning(t, "validate")
}

func TestTheGoAPIObeysTheLock(t *testing.T) {
	p := inPublisherFolder(t, map[string]string{"cluster.yml": shopConfig("version: ^1")})
	p.release("shop", "1.0.0")
	expect(t, "lock", 0)
	p.publish("shop", "1.0.0", configMap("swapped"))
	file := func(name string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(strings.ReplaceAll(p.read(name), "HOST", p.host))}
	}
	_, onDisk := bootstrap.Load(t.Context(), "cluster.yml", bootstrap.WithCacheDir(t.TempDir()))
	_, embedded := bootstrap.LoadFS(t.Context(), fstest.MapFS{"a/cluster.yml": file("cluster.yml"), "a/cluster.lock": file("cluster.lock")}, "a/cluster.yml", bootstrap.WithCacheDir(t.TempDir()))
	for _, err := range []error{onDisk, embedded} {
		if _, isInput := errors.AsType[*bootstrap.InputError](err); !isInput || !strings.Contains(err.Error(), "its content has changed") {
			t.Errorf("got %v", err)
		}
	}
	if _, err := bootstrap.LoadFS(t.Context(), fstest.MapFS{"cluster.yml": file("cluster.yml")}, "cluster.yml", bootstrap.WithCacheDir(t.TempDir())); err != nil {
		t.Errorf("the lock on the disk was read for a config that is not: %v", err)
	}
}

func TestAStaleLockStopsNoRemovalOrRollback(t *testing.T) {
	e, p := clustertest.New(t), newPublisher(t)
	publish := func(version string) {
		p.publish("shop", version, clustertest.ConfigMap("settings", "version: v"+version)+"\n---\n"+
			clustertest.ConfigMap("farewell, annotations: {helm.sh/hook: pre-delete}", ""))
	}
	configure := func(version string) {
		e.WriteConfig("app: {namespace: $N, chart: {repo: 'http://" + p.host + "', name: shop, version: '" + version + "'}}")
	}
	file := " -c $FILE --cache-dir " + t.TempDir()
	publish("1.0.0")
	configure("^1")
	run(e, "lock"+file, 0)
	publish("1.1.0")
	run(e, "up"+file, 0)
	e.ExpectField(settings, "v1.0.0", "data", "version")
	run(e, "lock --update"+file, 0)
	run(e, "up"+file, 0)

	publish("2.0.0")
	configure("^2")
	run(e, "up"+file, 2, "does not fit")
	e.ExpectField(settings, "v1.1.0", "data", "version")
	run(e, "history"+file, 0, "1.1.0")
	e.WriteFile("cluster.lock", "bootstrap_lock: [")
	run(e, "rollback app"+file, 0)
	e.ExpectField(settings, "v1.0.0", "data", "version")
	run(e, "down -y"+file, 0, "going on without a pin for chart shop", "farewell")
	e.ExpectGone(settings)
}

func TestOneLockCoversAFleet(t *testing.T) {
	const fleet = `addons:
  web: {chart: {repo: "http://HOST", name: shop, version: ^1}, manifests: ["http://${site}:pw@HOST/site.yaml"]}
  twin: {chart: {repo: "http://HOST", name: shop, version: ^1}}
clusters:
  bergen: {context: a, vars: {site: bergen}}
  oslo: {context: b, vars: {site: oslo}}
`
	p := inPublisherFolder(t, map[string]string{"cluster.yml": fleet})
	p.release("shop", "1.0.0")
	for _, site := range []string{"bergen", "oslo", "staging"} {
		p.serve("/site.yaml@"+site, configMap("in-"+site))
	}
	expect(t, "lock", 0, "pins: 3")
	p.release("shop", "1.5.0", "2.0.0")
	p.write("cluster.yml", fleet+"  staging: {context: c, vars: {site: staging}, addons: {web: {chart: {version: 1.5.0}}}}")
	expect(t, "validate --cluster staging", 2, `does not fit "1.5.0"`)
	expect(t, "lock", 0, "pins: 4")
	expectNoWarning(t, "render --only web --cluster oslo", "shop-1.0.0", "in-oslo")
	expectNoWarning(t, "render --only web --cluster bergen", "shop-1.0.0", "in-bergen")
	expectNoWarning(t, "render --only web --cluster staging", "shop-1.5.0", "in-staging")
	expect(t, "render --offline --cluster oslo", 2, "can't tell which is this login's")
	expect(t, "lock --cluster oslo", 2, "covers every cluster")

	expect(t, "lock --update twin", 0, "twin: updated")
	expectTable(t, expect(t, "outdated", 0), `ADDON CHART RANGE IN-USE IN-RANGE NEWEST CLUSTERS
twin shop ^1 1.5.0 1.5.0 2.0.0 bergen,oslo,staging
web shop 1.5.0 1.5.0 1.5.0 2.0.0 staging
web shop ^1 1.0.0 1.5.0 2.0.0 bergen,oslo`)
	expectTable(t, expect(t, "outdated --cluster oslo --skip twin", 0), "ADDON CHART RANGE IN-USE IN-RANGE NEWEST CLUSTERS\nweb shop ^1 1.0.0 1.5.0 2.0.0 oslo")
}
