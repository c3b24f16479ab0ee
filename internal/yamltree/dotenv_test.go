package yamltree

import "testing"

func TestTheValueOfADotenvLine(t *testing.T) {
	const refused = "(refused)"
	for written, want := range map[string]string{
		`a # b`: "a # b", `"a" # it's "b"`: "a", `'a\n' # b`: `a\n`, `"a\nb"`: "a\nb", `"a\"b"`: `a\"b`, `"C:\"`: `C:\`,
		`"a # b"`: "a # b", `"a`: `"a`, `""`: "", `"a" b`: refused, `'a'#b`: refused, `"a" "b"`: refused,
	} {
		r, got := &Reader{}, refused
		if root := r.ParseDotenv([]byte("A=" + written)); r.Err() == nil {
			got = ValueOf(root, "A").Value
		}
		if got != want {
			t.Errorf("A=%s gives %q, want %q", written, got, want)
		}
	}
}

func TestJSONHasAllItsEscapes(t *testing.T) {
	r := &Reader{}
	root := r.Parse([]byte(`{"a": "\/ \\/ \ud83d\ude00"}`))
	if r.Err() != nil || ValueOf(root, "a").Value != `/ \/ 😀` {
		t.Errorf("got %v, %v", ValueOf(root, "a"), r.Err())
	}
}
