package cli

import (
	"io"
	"strings"
	"syscall"
	"testing"
)

func TestTheTimeoutEndsALoadThatWouldNotEnd(t *testing.T) {
	if testing.Short() {
		t.Skip("each case waits for its work to be abandoned")
	}
	inFolder(t, map[string]string{
		"piped.yml":                        "addons: {a: {manifests: [pipe.yml]}}",
		"loop.yml":                         "{addon_paths: [addons], addons: {loop: {}, a: {objects: [" + configMap("a") + "]}}}",
		"addons/loop/addon.yml":            "{}",
		"addons/loop/resources/a.yml.tmpl": "{{ range 1000000000000 }}{{ end }}",
	})
	if err := syscall.Mkfifo("pipe.yml", 0o600); err != nil {
		t.Fatal(err)
	}
	silent, writer := io.Pipe()
	defer writer.Close()
	for line, want := range map[string]string{
		"up -c pipe.yml": "time ran out", "fetch -c pipe.yml": "time ran out", "up -c piped.yml": "time ran out", "up -c loop.yml": "time ran out",
		"apply -f pipe.yml": "time ran out", "apply -f -": "time ran out", "up -c loop.yml --only a": "going on without addon loop",
	} {
		t.Run(line, func(t *testing.T) {
			var out strings.Builder
			status := Run(t.Context(), strings.Fields("bootstrap "+line+" --timeout 100ms"), Streams{In: silent, Out: io.Discard, Err: &out})
			if status != 2 || !strings.Contains(out.String(), want) {
				t.Errorf("%s exited with %d, and did not say %q:\n%s", line, status, want, &out)
			}
		})
	}
}
