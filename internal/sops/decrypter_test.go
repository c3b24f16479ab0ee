package sops_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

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

// value has the form of an encrypted value, and sealed that of an encrypted file. No key opens them.
const (
	value  = "ENC[AES256_GCM,data:YYMC,iv:XR9x1JEvMY5kIqfpjjSsj1gCQ/BXozhKfjE2tvEI/z4=,tag:zI0H19NqhH8GqTscJ8wCxg==,type:str]"
	sealed = "a: " + value + "\nsops:\n    mac: " + value + "\n"
)

func indent(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") + "\n" }

func TestWhatIsTakenForAnEncryptedFile(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	const needsSops, stripped = "f: the file is encrypted with sops, but the program sops is not installed", "metadata is missing or damaged"
	const sopsSecret = "apiVersion: isindir.github.com/v1alpha3\nkind: SopsSecret\n" + sealed
	for name, c := range map[string]struct{ text, wantErr string }{
		"plain":                     {"a: b\nsops: {version: 3}", ""},
		"rules":                     {"creation_rules: [{age: age1x}]", ""},
		"a placeholder":             {"a: ENC[AES256_GCM,data:...]", ""},
		"a comment":                 {"a: b\n#" + value, ""},
		"carried as text":           {"kind: ConfigMap\ndata:\n  f: |\n" + indent(sealed), ""},
		"dotenv carried as text":    {"data:\n  f: |\n" + indent("A="+value+"\nsops_mac="+value), ""},
		"carried in a template":     {"{{- if .On }}\ndata:\n  f: |\n" + indent(sealed) + "{{- end }}", ""},
		"carried as a mapping":      {"config:\n" + indent(sealed), ""},
		"a SopsSecret":              {"kind: Namespace\n---\n" + sopsSecret, ""},
		"encrypted":                 {sealed, needsSops},
		"with empty documents":      {"---\n" + sealed + "---\n", needsSops},
		"stripped YAML":             {"b: c\na: [{d: '" + value + "'}]", "f:2: this value is encrypted with sops, but the file's sops " + stripped},
		"stripped JSON":             {"{\n\t\"u\": \"\\/\\ud83d\\ude00\", \"a\": \"" + value + "\"}", "f:2: "},
		"stripped dotenv":           {"B=c\nA=" + value + "\n", "f:2: "},
		"in double quotes":          {`A="` + value + `"`, stripped},
		"in single quotes":          {"A='" + value + "' # note", stripped},
		"among spaces":              {"B=c\n  A = " + value + " \n", "f:2: "},
		"a lone value":              {value + "\n", stripped},
		"a literal":                 {"secretGenerator:\n- literals:\n  - a=" + value, "f:3: "},
		"dotenv in a template":      {"{{- if .On }}\nf: |\n" + indent("A="+value+"\nsops_mac="+value) + "{{- end }}", ""},
		"stripped INI":              {"[main]\na = " + value + "\n", "f:2: "},
		"stripped, and cut short":   {"a: " + value[:50], stripped},
		"metadata without a MAC":    {"a: " + value + "\nsops: {version: 3}", stripped},
		"metadata under a new name": {strings.Replace(sealed, "sops:", "sopz:", 1), stripped},
		"no longer YAML":            {"data:\n" + indent("a: "+value) + "<<<<<<< HEAD\nsops:\n    mac: " + value + "\n", stripped},
		"no longer JSON":            {"{\n\t\"data\": \"" + value + "\",\n\t\"sops\": {\n", stripped},
		"joined with a plain file":  {"b: c\n---\n" + sealed, "f:1: sops did not encrypt this document together"},
		"joined with another":       {sealed + "---\n" + strings.ReplaceAll(sealed, "YYMC", "AAAA"), "f:5: sops did not encrypt this document together"},
		"joined with a SopsSecret":  {sealed + "---\n" + sopsSecret, "f:5: a SopsSecret stays encrypted"},
	} {
		file, err := (*sops.Decrypter)(nil).Decrypt(t.Context(), "f", []byte(c.text))
		if c.wantErr == "" && (err != nil || string(file.Data) != c.text || file.Stored != nil) {
			t.Errorf("%s: got %q, %v; want it as it is", name, file.Data, err)
		}
		if c.wantErr != "" && (!strings.Contains(fmt.Sprint(err), c.wantErr) || file.Data != nil) {
			t.Errorf("%s: got %q, %v; want the error %q", name, file.Data, err, c.wantErr)
		}
	}
}

func TestEachFailureHasItsOwnMessage(t *testing.T) {
	key, other := sopstest.NewKey(t).Setenv(), sopstest.NewKey(t)
	stored := key.Encrypt("yaml", "a: zebra-1\nb: horse\n", "--encrypted-regex", "^a$")
	const badMAC = "f: the file fails its MAC check"
	for name, c := range map[string]struct{ text, want string }{
		"another's key":       {other.Encrypt("yaml", "a: zebra-1"), "f: sops has no key that decrypts the file; give it one, as with SOPS_AGE_KEY_FILE. It tried: " + other.Recipient},
		"a changed value":     {strings.Replace(stored, "horse", "mule", 1), badMAC},
		"a removed value":     {stored[strings.Index(stored, "b: horse"):], badMAC},
		"a changed type":      {strings.Replace(stored, "type:str", "type:int", 1), badMAC},
		"a changed MAC":       {regexp.MustCompile(`mac: .*`).ReplaceAllString(stored, "mac: x"), badMAC},
		"unreadable metadata": {strings.Replace(stored, `lastmodified: "`, `lastmodified: "x`, 1), "f: sops cannot decrypt the file: "},
	} {
		_, err := new(sops.Decrypter).Decrypt(t.Context(), "f", []byte(c.text))
		if message := fmt.Sprint(err); !strings.HasPrefix(message, c.want) || strings.Contains(message, "zebra") || strings.Contains(message, "\n") {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		t.Log(err)
	}
}

func TestFileThatWindowsHasSavedIsDecrypted(t *testing.T) {
	stored := sopstest.NewKey(t).Setenv().Encrypt("dotenv", "A=b\n")
	utf16 := []byte{0xff, 0xfe}
	for _, c := range []byte(strings.ReplaceAll(stored, "\n", "\r\n")) {
		utf16 = append(utf16, c, 0)
	}
	if file, err := new(sops.Decrypter).Decrypt(t.Context(), "f", utf16); err != nil || string(file.Data) != "A=b\n" {
		t.Errorf("got %q, %v", file.Data, err)
	}
}

// standIn puts a script in the place of sops, and returns the path of a file that the script knows as $LOG.
func standIn(t *testing.T, script string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "sops"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("LOG", filepath.Join(dir, "log"))
	return filepath.Join(dir, "log")
}

func TestOneContentIsDecryptedOnce(t *testing.T) {
	log := standIn(t, `echo "$SOPS_DISABLE_VERSION_CHECK" >>"$LOG"; echo a: b`)
	var d sops.Decrypter
	var readers sync.WaitGroup
	for i := range 8 {
		readers.Go(func() {
			if file, err := d.Decrypt(t.Context(), fmt.Sprint(i), []byte(sealed)); err != nil || string(file.Data) != "a: b\n" {
				t.Errorf("got %q, %v", file.Data, err)
			}
		})
	}
	readers.Wait()
	if runs, _ := os.ReadFile(log); string(runs) != "true\n" {
		t.Errorf("want one run, with no check for updates; got %q", runs)
	}
}

func TestSopsEndsWithTheContext(t *testing.T) {
	log := standIn(t, `if [ -e "$LOG" ]; then echo a: b; else sleep 600 & touch "$LOG"; wait; fi`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_ = wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
			_, err := os.Stat(log)
			return err == nil, nil
		})
	}()
	var d sops.Decrypter
	if _, err := d.Decrypt(ctx, "f", []byte(sealed)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	if _, err := d.Decrypt(t.Context(), "f", []byte(sealed)); err != nil {
		t.Errorf("the interruption was remembered: %v", err)
	}
}
