package manifest

import (
	"regexp"
	"testing"
)

func TestWhatAnEditCovers(t *testing.T) {
	pattern := func(text string) *regexp.Regexp {
		if text == "" {
			return nil
		}
		return regexp.MustCompile("^(?:" + text + ")$")
	}
	node, longhorn := ID{Kind: "Node", Name: "a.example.com"}, ID{Group: "longhorn.io", Kind: "Node", Namespace: "longhorn", Name: "a.example.com"}
	settings := ID{Kind: "ConfigMap", Namespace: "other", Name: "settings"}
	for _, c := range []struct {
		group, kind, namespace, name string
		id                           ID
		want                         bool
	}{
		{"", "Node", "", "a.example.com", node, true},
		{"", "Node", "", `a\.example\.com`, node, true},
		{"", "Node", "", "a.example.com", ID{Kind: "Node", Name: "a-example.com"}, false},
		{"", "Node", "", "a.*", node, true},
		{"", "Node", "", "", longhorn, false},
		{"longhorn.io", "Node", "", "", longhorn, true},
		{"", "Widget", "", "", ID{Group: "example.com", Kind: "Widget", Name: "w"}, true},
		{"", "ConfigMap|Secret", "", "", settings, true},
		{"", "ConfigMap", "", "settings", settings, false},
		{"", "ConfigMap", ".*", "settings", settings, true},
		{"", "ConfigMap", "", "set.*", settings, true},
	} {
		target := Target{Group: pattern(c.group), Kind: pattern(c.kind), Namespace: pattern(c.namespace), Name: pattern(c.name)}
		if got := (Edit{Patch: Patch{Target: target.NamedIn("own")}}).Covers(c.id); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
