package history

// The oracle's fourth point: no secret value, plain, in base64 or escaped, is in any output or record.

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// learnSecrets takes the values of the history's Secrets, which include those that a chart or a person has made up.
func (h *history) learnSecrets(live snapshot) {
	for i, o := range live {
		if _, isOurs := h.known[i]; isOurs && i.Kind == "Secret" {
			h.learnSecretsOf(content(o))
		}
	}
}

func (h *history) learnSecretsOf(secret leaves) {
	for _, encoded := range secret.under("data.") {
		value, err := base64.StdEncoding.DecodeString(strings.Trim(encoded, `"`))
		must(h.T, err)
		if len(value) > 0 {
			h.secrets[string(value)] = true
		}
	}
}

func (h *history) checkNoSecretShows(records snapshot) {
	texts := map[string]string{}
	for _, o := range h.outputs {
		texts["the output of "+o.args[0]] += o.String()
	}
	for i, o := range records {
		texts[i.String()] = toJSON(o.Object["metadata"])
		for _, encoded := range child(o.Object, "data") {
			value, err := base64.StdEncoding.DecodeString(encoded.(string))
			must(h.T, err)
			texts[i.String()] += string(value)
		}
	}
	for where, text := range texts {
		var shown []string
		for secret := range h.secrets {
			if shows(text, secret) {
				shown = append(shown, secret)
			}
		}
		h.expect("no secret shows", len(shown) == 0, "%s has %q", where, shown)
	}
}

// unescapable matches the part of a secret that no way of escaping changes.
var unescapable = regexp.MustCompile(`[[:alnum:]]{12,}`)

// shows looks for that part: as it is, and in base64 at each of the three offsets at which it can start.
func shows(text, secret string) bool {
	core := unescapable.FindString(secret)
	forms := []string{core}
	for offset := range 3 {
		rest := core[offset:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	return slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, form) })
}

func TestOracleSeesASecretInAnyForm(t *testing.T) {
	const secret = `p<"0123456789abcdef&\`
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, text := range []string{secret, toJSON(secret), toJSON(toJSON(secret)), encode(secret), encode("a" + secret), encode("ab" + secret + "c")} {
		if !shows(text, secret) {
			t.Errorf("it is not seen in %s", text)
		}
	}
	if text := `data.password: "(hidden)"`; shows(text, secret) {
		t.Errorf("it is seen in %s", text)
	}
}
