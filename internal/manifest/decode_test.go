package manifest

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func FuzzDecodeYAMLMatchesTheTripThroughJSON(f *testing.F) {
	for _, text := range []string{
		"", "null", "[]", "{}", "a: [[], {}, ~, '']", "a: b: c", "a: *b", "a: &x [1.0, {b: c}]\nd: *x", "a: &x {b: 1}\nc: {<<: *x, d: 2}",
		"[0, -0, -0.0, 1.0, 1.5, 1e3, 1e20, 1e21, 1e-7, 0x1f, 0o17, 017, 0b11, 1_000, +1, 1:30]",
		"[9223372036854775807, -9223372036854775808]", "9223372036854775808", "18446744073709551616", ".inf", ".nan",
		"[yes, No, on, OFF, y, n, 'yes']", "{1: a}", "{1.5: a}", "{yes: a}", "{~: a}", "{[a]: b}", "{a: 1, a: 2}",
		"[2001-01-01, 2001-12-14t21:59:43.10-05:00]", "!!timestamp 2001-01-01", "!!float 1", "!!str 1", "!!set {a, b}",
		"!!binary aGk=", "!!binary /w==", "{!!binary /w== : a}", `["<&>", "\u2028", "\0", "\xff", "\U0001F600"]`,
		strings.Repeat("[", 2*maxDirectDepth) + strings.Repeat("]", 2*maxDirectDepth),
	} {
		f.Add([]byte(text))
	}
	files, _ := filepath.Glob("../../addons/cert-manager/resources/crds/*.yml")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := DecodeYAML(text)
		want, wantErr := decodeThroughJSON(text)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("the error is %v, want %v", err, wantErr)
		}
		// Of two keys that JSON spells alike, such as 1 and "1", the library keeps one at random.
		for try := 0; err == nil && !reflect.DeepEqual(got, want); try++ {
			if want, _ = decodeThroughJSON(text); try == 100 {
				t.Fatalf("read %#v, want %#v", got, want)
			}
		}
	})
}
