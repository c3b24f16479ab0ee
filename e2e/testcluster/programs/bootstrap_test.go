package programs

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMissingHistoryIsAnErrorWithAdvice(t *testing.T) {
	commit := strings.Repeat("1", 40)
	for name, c := range map[string]struct {
		isRepository bool
		wantAdvice   string
	}{
		"a clone without the commit": {true, "git fetch --unshallow"},
		"no clone at all":            {false, "needs git and a full clone"},
	} {
		t.Run(name, func(t *testing.T) {
			useEmptyCache(t)
			checkout := t.TempDir()
			t.Chdir(checkout)
			t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(checkout))
			if c.isRepository {
				if output, err := exec.CommandContext(t.Context(), "git", "init").CombinedOutput(); err != nil {
					t.Fatalf("git init: %v\n%s", err, output)
				}
			}
			_, err := BuildBootstrap(t.Context(), commit)
			if err == nil || !strings.Contains(err.Error(), commit) || !strings.Contains(err.Error(), c.wantAdvice) {
				t.Errorf("got error %v, want one with the commit and %q", err, c.wantAdvice)
			}
		})
	}
}
