package sops_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/sopstest"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/sops"
)

func TestEveryFormatIsKnownByItsContent(t *testing.T) {
	key := sopstest.NewKey(t).Setenv()
	for name, c := range map[string]struct {
		format, plain string
		flags         []string
		hidden, shown []string
	}{
		"yaml": {format: "yaml", plain: "# old: zebra-0\na: zebra-1\nlist:\n    # note\n    - zebra-2\n    - 90817263\n",
			hidden: []string{"# old: zebra-0", "zebra-1", "zebra-2", "90817263"}},
		"documents": {format: "yaml", plain: "a: zebra-1\n---\nb: zebra-2\n", hidden: []string{"zebra-1", "zebra-2"}},
		"regex": {format: "yaml", plain: "a: zebra-1\nb: horse-1\n", flags: []string{"--encrypted-regex", "^a$"},
			hidden: []string{"zebra-1"}, shown: []string{"horse-1"}},
		"nothing encrypted": {format: "yaml", plain: "b: horse-1\n", flags: []string{"--encrypted-regex", "^a$"}, shown: []string{"horse-1"}},
		"whole object": {format: "yaml", plain: "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n    name: horse-1\nspec: zebra-1\n",
			hidden: []string{"zebra-1"}, shown: []string{"apps/v1", "Deployment", "horse-1"}},
		"json": {format: "json", plain: "{\n\t\"a\": \"zebra/\\\\/😀\",\n\t\"b_unencrypted\": \"horse-1\"\n}\n",
			hidden: []string{`zebra/\/😀`}, shown: []string{"horse-1"}},
		"data.json":   {format: "json", plain: `{"data":"zebra-1"}`, hidden: []string{"zebra-1"}},
		"binary.json": {format: "binary", plain: `{"a": "zebra-1"}`, hidden: []string{"zebra-1"}},
		"dotenv": {format: "dotenv", plain: "A=zebra-1\nB=\"zebra: 2\"\nC_unencrypted=horse: 1\n",
			hidden: []string{"zebra-1", "zebra: 2"}, shown: []string{"horse: 1"}},
		"ini": {format: "ini", plain: "[main]\na             = zebra-1\nb_unencrypted = horse-1\n",
			hidden: []string{"zebra-1"}, shown: []string{"horse-1", "[main]"}},
		"binary": {format: "binary", plain: "\x00\xffzebra-1", hidden: []string{"\x00\xffzebra-1"}},
	} {
		t.Run(name, func(t *testing.T) {
			stored := key.Encrypt(c.format, c.plain, c.flags...)
			var d sops.Decrypter
			file, err := d.Decrypt(t.Context(), name, []byte(stored))
			if err != nil || string(file.Data) != c.plain || string(file.Stored) != stored {
				t.Fatalf("got %q, %v; want %q", file.Data, err, c.plain)
			}
			var r redact.Redactor
			d.Teach(&r)
			for _, value := range slices.Concat(c.hidden, c.shown) {
				if got := r.Text(value); strings.Contains(got, redact.Hidden) != slices.Contains(c.hidden, value) {
					t.Errorf("%q is shown as %q", value, got)
				}
			}
		})
	}
}
