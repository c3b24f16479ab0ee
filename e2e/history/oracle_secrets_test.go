package history

// The oracle's fourth point: no secret value, plain, in base64 or escaped, is in any output, file or record,
// or in what a revision has in the state namespace.

import (
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	for _, value := range h.decoded(secret) {
		h.secrets[value] = true
	}
}

// learnEarlierSecrets takes the values of a target that someone else has just written.
func (h *history) learnEarlierSecrets(o *unstructured.Unstructured) {
	if o.GetKind() == "Secret" {
		for _, value := range h.decoded(content(o)) {
			h.secrets[value], h.earlierSecrets[value] = true, true
		}
	}
}

// decoded gives the values of a Secret that are not empty.
func (h *history) decoded(secret leaves) (values []string) {
	for _, encoded := range secret.under("data.") {
		value, err := base64.StdEncoding.DecodeString(strings.Trim(encoded, `"`))
		must(h.T, err)
		values = append(values, string(value))
	}
	return without(values, "")
}

// readable gives all that a reader of an object can see.
func (h *history) readable(o *unstructured.Unstructured) string {
	if o.GetKind() != "Secret" {
		return toJSON(o)
	}
	if o.Object["type"] == partType {
		return toJSON(o.Object["metadata"]) + h.unpacked(o)
	}
	return toJSON(o.Object["metadata"]) + strings.Join(h.decoded(content(o)), "\n")
}

func (h *history) checkEarlierSecretsStay(records snapshot) {
	if len(h.earlierSecrets) == 0 {
		return
	}
	var holders []id
	for _, objects := range []snapshot{records, h.stored, h.live} {
		for i, o := range objects {
			text := h.readable(o)
			for secret := range h.earlierSecrets {
				if i.Namespace != h.targetNamespace() && shows(text, secret) {
					holders = append(holders, i)
				}
			}
		}
	}
	h.expect("a Secret's earlier values stay in its namespace", len(holders) == 0, "one is in %v", holders)
}

// leftFiles reads what the runs have left in their folder, which is also their home, with the cache, and their temporary folder.
func (h *history) leftFiles() map[string]string {
	texts := map[string]string{}
	must(h.T, filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || h.inputs[path] {
			return err
		}
		text, err := os.ReadFile(path)
		texts[path] = string(text)
		return err
	}))
	return texts
}

func (h *history) checkNoSecretShows(records snapshot) {
	texts := h.leftFiles()
	for _, o := range h.outputs {
		texts["the output of "+o.args[0]] += o.String()
	}
	for i, o := range records {
		texts[i.String()] = h.readable(o)
	}
	for i, o := range h.stored {
		if i.Namespace == h.script.stateNamespace {
			texts[i.String()] = h.readable(o)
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
