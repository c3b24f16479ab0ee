package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommitFollowsTheCheckout(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	top := t.TempDir()
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(top))
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := filepath.Join(top, "prod")
	git := func(args ...string) string {
		t.Helper()
		out, err := exec.Command("git", append([]string{"-C", top, "-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("git %s: %v: %s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	write := func(name, text string) {
		t.Helper()
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(when, want string, wantDirty bool) {
		t.Helper()
		if commit, dirty := Commit(t.Context(), dir); commit != want || dirty != wantDirty {
			t.Errorf("%s: got %q and dirty %t, want %q and %t", when, commit, dirty, want, wantDirty)
		}
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	write("cluster.yml", "a")
	expect("with no checkout", "", false)
	git("init")
	git("add", ".")
	expect("before the first commit", "", false)
	git("commit", "-m", "First")
	head := git("rev-parse", "HEAD")
	write("notes.txt", "untracked")
	expect("with an untracked file", head, false)
	write("cluster.yml", "changed")
	expect("with a changed file", head, true)
	t.Setenv("PATH", "")
	expect("with no git", "", false)
}
