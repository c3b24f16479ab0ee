package kind_test

import (
	"regexp"
	"testing"
)

// By now real controllers have injected CAs and written status.
func TestSecondUpChangesNothing(t *testing.T) {
	t.Parallel()
	table := runUp(t, "testdata/cluster.yml", patience.String(), 0).stdout.String()
	for _, addon := range []string{"flannel", "cert-manager", "prometheus", "shop", "hello", "echo"} {
		if !regexp.MustCompile(`(?m)^` + addon + ` .* ready +[0-9.]+s +\d+ unchanged$`).MatchString(table) {
			t.Errorf("%s is not reported as ready and wholly unchanged", addon)
		}
	}
}
