package podnetwork

import "testing"

func TestParse(t *testing.T) {
	const tooMany = "give at most one IPv4 range and one IPv6 range"
	for text, want := range map[string]string{
		"":                                  "",
		"10.244.0.0/16":                     "10.244.0.0/16",
		"10.244.3.7/16":                     "10.244.0.0/16",
		"fd00::/56, 10.244.0.0/16":          "fd00::/56,10.244.0.0/16",
		"10.244.0.0":                        `"10.244.0.0" is not a range such as 10.244.0.0/16`,
		"10.244.0.0/16,":                    `"" is not a range such as 10.244.0.0/16`,
		"10.1.0.0/16,10.2.0.0/16":           tooMany,
		"fd00::/56,fd01::/56":               tooMany,
		"10.1.0.0/16,fd00::/56,10.2.0.0/16": tooMany,
	} {
		parsed, err := Parse(text)
		got := Join(parsed)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
