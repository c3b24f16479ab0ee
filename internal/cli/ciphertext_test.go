package cli

import (
	"strconv"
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
