package manifest

import (
	"encoding/json"
	"regexp"
	"slices"
)

// jsonEscape matches the escapes of JSON that YAML lacks, and an escaped backslash, which would otherwise seem to start one.
var jsonEscape = regexp.MustCompile(`\\[\\/]|(\\u[dD][89a-fA-F][[:xdigit:]]{2})+`)

// WithYAMLEscapes respells JSON so that a YAML parser can read it, on the same lines. Any other text stays as it is.
func WithYAMLEscapes(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		var decoded string
		if string(escape) == `\\` || json.Unmarshal(slices.Concat([]byte(`"`), escape, []byte(`"`)), &decoded) != nil {
			return escape
		}
		return []byte(decoded)
	})
}
