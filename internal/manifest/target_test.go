package manifest

import (
	"regexp"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") }

func selector(key, value string) labels.Selector {
	return labels.SelectorFromSet(labels.Set{key: value})
}

func TestTargetMatchesOnlyIfEveryPartDoes(t *testing.T) {
	web := parseObject(t, "apps/v1", "Deployment", "namespace: shop, labels: {tier: web}, annotations: {team: blue}", "")
	secret := parseObject(t, "v1", "Secret", "", "")
	role := parseObject(t, "rbac.authorization.k8s.io/v1", "ClusterRole", "", "")
	for name, c := range map[string]struct {
		target Target
		object *Object
		want   bool
	}{
		"an empty target": {Target{}, web, true},
		"every part": {Target{
			Group: whole("apps"), Version: whole("v1"), Kind: whole("Job|Deployment"), Name: whole("a.*"), Namespace: whole("shop"),
			Labels: selector("tier", "web"), Annotations: selector("team", "blue"),
		}, web, true},
		"another group":                        {Target{Group: whole("batch")}, web, false},
		"the core group is empty":              {Target{Group: whole("")}, secret, true},
		"another version":                      {Target{Version: whole("v2")}, web, false},
		"another kind":                         {Target{Kind: whole("Job")}, web, false},
		"the right kind and another name":      {Target{Kind: whole("Deployment"), Name: whole("b")}, web, false},
		"an annotation is not a label":         {Target{Labels: selector("team", "blue")}, web, false},
		"a label is not an annotation":         {Target{Annotations: selector("tier", "web")}, web, false},
		"an object with no labels":             {Target{Labels: selector("tier", "web")}, secret, false},
		"no namespace counts as the default":   {Target{Namespace: whole("addon")}, secret, true},
		"a namespace overrides the default":    {Target{Namespace: whole("addon")}, web, false},
		"a cluster-scoped kind has no default": {Target{Namespace: whole("addon")}, role, false},
	} {
		t.Run(name, func(t *testing.T) {
			if got := c.target.Matches(c.object, "addon"); got != c.want {
				t.Errorf("got %t, want %t", got, c.want)
			}
		})
	}
}

// The text is hashed into the records of installed charts, so it must stay exactly as it is.
func TestTargetStringIsStableAndOmitsThePosition(t *testing.T) {
	for want, target := range map[string]Target{
		"<nil> <nil> <nil> <nil> <nil> <nil> <nil>": {Position: Position{"cluster.yml", 3}},
		"^(?:g)$ ^(?:v)$ ^(?:k)$ ^(?:n)$ ^(?:ns)$ a=b c=d": {
			Position: Position{"cluster.yml", 9},
			Group:    whole("g"), Version: whole("v"), Kind: whole("k"), Name: whole("n"), Namespace: whole("ns"),
			Labels: selector("a", "b"), Annotations: selector("c", "d"),
		},
	} {
		if got := target.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
