package cli

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/clustertest"
	"example.com/bootstrap/internal/event"
)

// expectTable compares a table with one whose cells are a single space apart.
func expectTable(t *testing.T, got, want string) {
	t.Helper()
	if regexp.MustCompile(` +`).ReplaceAllString(strings.TrimSpace(got), " ") != want {
		t.Errorf("got the table\n%swant\n%s", got, want)
	}
}

func TestOutdatedWithAndWithoutALock(t *testing.T) {
	p := everySource(t)
	p.write("umbrella/Chart.lock", "dependencies: [{name: part, version: 1.0.1, repository: 'http://HOST'}]")
	expect(t, "lock", 0)
	p.release("shop", "1.2.0", "1.3.0-rc.1", "3.0.0-rc.1")
	p.release("cart", "1.1.0", "2.0.0-rc.1", "4821937")
	p.release("part", "1.0.2", "1.1.0")
	const table = `ADDON CHART RANGE IN-USE IN-RANGE NEWEST
archive till-1.0.0.tgz - 1.0.0 - -
folder part ~1.0 1.0.1 1.0.2 1.1.0
oci cart * CART_IN_USE 1.1.0 1.1.0
repo shop ^1 SHOP_IN_USE 1.2.0 2.0.0`
	expectTable(t, expect(t, "outdated", 0), strings.NewReplacer("CART_IN_USE", "1.0.0+b", "SHOP_IN_USE", "1.1.0").Replace(table))
	p.write("unlocked.yml", p.read("cluster.yml"))
	expectTable(t, expect(t, "outdated -c unlocked.yml", 0), strings.NewReplacer("CART_IN_USE", "1.1.0", "SHOP_IN_USE", "1.2.0").Replace(table))
	expect(t, "outdated --offline", 2, "can't go with --offline")
	expect(t, "outdated --only rpo", 2, `did you mean "repo"?`)
}

func TestOutdatedGoesOnAfterAFailure(t *testing.T) {
	p := inPublisherFolder(t, map[string]string{"cluster.yml": `addons:
  away: {chart: {repo: "http://me:zq-password@HOST/away", name: shop, version: 1.0.0}}
  early: {chart: {repo: "http://HOST", name: shop, version: ">=2.0.0-0"}}
  tagged: {chart: {repo: "oci://HOST/shop:1.0.0", plain_http: true}}
  unset: {chart: {repo: "http://HOST", name: shop, version: "${UNSET}"}}`})
	p.release("shop", "1.0.0", "1.1.0", "2.0.0-rc.1")
	expectTable(t, expect(t, "outdated", 2, "addon away, chart shop: cannot download", "404", "UNSET is not set"), `ADDON CHART RANGE IN-USE IN-RANGE NEWEST
away shop 1.0.0 1.0.0 - -
early shop >=2.0.0-0 2.0.0-rc.1 2.0.0-rc.1 2.0.0-rc.1
tagged shop:1.0.0 - 1.0.0 - 1.1.0`)
	var result event.Outdated
	out := expect(t, "outdated -o json", 2)
	clustertest.Must(t, json.Unmarshal([]byte(out), &result))
	if result.OK || len(result.Charts) != 3 || len(result.Errors) != 1 || !strings.Contains(result.Charts[0].Problem, "404") || result.Charts[2].Newest != "1.1.0" || strings.Contains(out, "zq-") {
		t.Errorf("got %s", out)
	}
}
