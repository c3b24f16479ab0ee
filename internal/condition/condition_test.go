package condition

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseLine(t *testing.T) {
	for line, want := range map[string]string{
		"api":                           "0 0 // <nil> =",
		"nodes":                         "1 0 // <nil> =",
		"nodes=3":                       "1 3 // <nil> =",
		"nodes/one":                     "2 0 nodes//one <nil> =",
		"crd/issuers.cert-manager.io":   "2 0 crd//issuers.cert-manager.io <nil> =",
		"deploy/web/shop=Available":     "2 0 deploy/web/shop <nil> Available=True",
		"node/one=DiskPressure=False":   "2 0 node//one <nil> DiskPressure=False",
		"pods=Ready -l 'a in (b), c=d'": "3 0 pods// a in (b),c=d Ready=True",
	} {
		c, err := ParseLine(line)
		if got := fmt.Sprintf("%d %d %s/%s/%s %v %s=%s", c.Form, c.Count, c.Kind, c.Namespace, c.Name, c.Selector, c.Type, c.Status); err != nil || got != want {
			t.Errorf("%s gave %q and %v, want %q", line, got, err, want)
		}
	}
	for _, line := range []string{"", "pods", "nodes=0", "nodes=x", "a/b/c/d", "a//b", "a/b=", "a/b=C=maybe", "pods -l", "pods -l a==(", "a/b -l c", "a/b c/d", "-l a"} {
		if _, err := ParseLine(line); err == nil || !strings.Contains(err.Error(), "cannot wait for") {
			t.Errorf("%q gave %v", line, err)
		}
	}
}
