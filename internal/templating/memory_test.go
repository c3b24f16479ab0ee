package templating

import (
	"strings"
	"testing"
)

func TestLoopThatKeepsWhatItAllocatesIsRefused(t *testing.T) {
	const text = `{{ $all := list }}{{ range 200 }}{{ $all = append $all (repeat 1000000 "a") }}{{ end }}{{ range 1000000000 }}{{ end }}`
	_, err := executeWatched(t.Context(), &Execution{memoryLimit: 16 << 20}, text)
	if err == nil || !strings.Contains(err.Error(), "limit of 16 MiB of memory") {
		t.Errorf("got the error %v", err)
	}
}
