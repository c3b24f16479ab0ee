package manifest

import (
	"bufio"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

func TestYAMLIsSplitWhereKubectlSplitsIt(t *testing.T) {
	pieces := []string{"---", "---\n", "\n", "\n", "\r\n", "\r", " ", "\t", "\u00a0", "#", "-", "a: b", "...", strings.Repeat("x", 4095)}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var text string
		for range 1 + random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		// kubectl's reader can lose a last line that has no line end.
		reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(strings.TrimSuffix(text, "\n") + "\n")))
		var want, got []string
		chunk, kubectlErr := reader.Read()
		for ; kubectlErr == nil; chunk, kubectlErr = reader.Read() {
			want = append(want, string(chunk))
		}
		documents, err := splitYAML(Position{"f.yml", 1}, []byte(text))
		for _, d := range documents {
			got = append(got, string(d.text))
		}
		if !slices.Equal(got, want) || (err == nil) != errors.Is(kubectlErr, io.EOF) {
			t.Fatalf("%q gives %q and %v, but kubectl reads %q and %v", text, got, err, want, kubectlErr)
		}
	}
}
