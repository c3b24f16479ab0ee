package cli

import (
	"strconv"
	"strings"
	"testing"
)

// ciphertext has the form of an encrypted value, and sopsKey that of a file's metadata. No key opens them.
const (
	ciphertext = `"ENC[AES256_GCM,data:YYMC,iv:XR9x1JEvMY5kIqfpjjSsj1gCQ/BXozhKfjE2tvEI/z4=,tag:zI0H19NqhH8GqTscJ8wCxg==,type:str]"`
	sopsKey    = "sops: {mac: " + ciphertext + "}"
)

func TestAPatchThatIsStillEncryptedIsRefused(t *testing.T) {
	const secret = "{stringData: {a: " + ciphertext + "}, " + sopsKey + "}"
	for _, key := range []string{"patches", "edits"} {
		for _, patch := range []string{secret, strconv.Quote(secret), strconv.Quote("stringData: {a: " + ciphertext + "}")} {
			inFolder(t, map[string]string{"cluster.yml": "addons:\n  a:\n    objects: [{apiVersion: v1, kind: Secret, metadata: {name: a}}]\n" +
				"    " + key + ": [{target: {kind: Secret}, patch: " + patch + "}]"})
			expect(t, "render", 2, "cluster.yml:4: this patch is still encrypted")
		}
	}
}

func TestAVariableThatIsStillEncryptedIsRefused(t *testing.T) {
	const pasted = "{text: " + ciphertext + ", mapping: {a: " + ciphertext + "}, " + sopsKey + "}"
	for _, c := range []struct {
		vars, use string
		status    int
		want      string
	}{
		{pasted, "a${text}", 2, "cluster.yml:1: the variable text is still encrypted"},
		{pasted, "${mapping}", 2, "cluster.yml:1: the variable mapping is still encrypted"},
		{"{whole: " + pasted + "}", "${whole.text}", 2, "the variable whole.text is still encrypted"},
		{"{whole: " + pasted + "}", "${whole}", 0, "mac: ENC["},
		{"{}", "${file:one.txt}", 2, "one.txt:1: this value is encrypted"},
	} {
		inFolder(t, map[string]string{
			"cluster.yml": "vars: " + c.vars + "\naddons: {a: {objects: [{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}, spec: '" + c.use + "'}]}}",
			"one.txt":     strings.Trim(ciphertext, `"`) + "\n",
		})
		expect(t, "render", c.status, c.want)
	}
}
