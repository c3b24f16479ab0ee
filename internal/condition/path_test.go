package condition

import (
	"fmt"
	"strings"
	"testing"
)

func TestPathIsParsed(t *testing.T) {
	for line, want := range map[string]string{
		`pod/a={.status.phase}=Running`:                             `/a <nil> {.status.phase} Running`,
		`svc/web/a={.status.loadBalancer.ingress}`:                  `web/a <nil> {.status.loadBalancer.ingress} `,
		`pod/a={.status.conditions[?(@.type == "Ready")].status}=T`: `/a <nil> {.status.conditions[?(@.type == "Ready")].status} T`,
		`pod/a={.a[?(@.b=='x -l y/}z')].c}="a=b/c d"`:               `/a <nil> {.a[?(@.b=='x -l y/}z')].c} a=b/c d`,
		`pod/a={.metadata.labels.app\.kubernetes\.io/name}=x`:       `/a <nil> {.metadata.labels.app\.kubernetes\.io/name} x`,
		`pods={.a[?(@.b=="c d")].e}=f -l 'g in (h)'`:                `/ g in (h) {.a[?(@.b=="c d")].e} f`,
	} {
		c, err := ParseLine(line)
		if err == nil {
			c, err = ParseLine(c.Line()) // The command line passes it on in this form.
		}
		if got := fmt.Sprintf("%s/%s %v %s %s", c.Namespace, c.Name, c.Selector, c.Path, c.Value); err != nil || got != want || c.Type != "" {
			t.Errorf("%s gave %q and %v, want %q", line, got, err, want)
		}
	}
}

func TestPathThatCouldNeverHoldIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		`a/b={.x`:                 "in braces",
		`a/b=jsonpath={.x}=y`:     "in braces",
		`a/b={.x}=`:               "=VALUE",
		`a/b={.x}==y`:             "=VALUE",
		`a/b={.x}y`:               "=VALUE",
		`a/b={.x}{.y}=z`:          "=VALUE",
		`a/b={}=y`:                "start with a field",
		`a/b={"x"}=x`:             "start with a field",
		`a/b={status.phase}=y`:    "status needs a dot",
		`a/b={.x[?(@.t==Ready)]}`: "quotes",
		`a/b={.x[?(@.t="a")]}`:    "no operator =",
		`a/b={.x[}=y`:             "bad JSONPath",
		`a/b={.x}=y -l c`:         "not both",
		`nodes={.x}=y`:            "nodes=N",
	} {
		if _, err := ParseLine(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", line, err, want)
		}
	}
}
