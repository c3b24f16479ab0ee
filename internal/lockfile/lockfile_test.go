package lockfile

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/redact"
	"example.com/bootstrap/internal/source"
)

// Users have committed files of this format, so the fixture never changes.
func TestFormat1IsReadAndWrittenAlike(t *testing.T) {
	data, err := os.ReadFile("testdata/format1.lock")
	if err != nil {
		t.Fatal(err)
	}
	entries, err := Parse("cluster.lock", data)
	if err != nil {
		t.Fatal(err)
	}
	if written, err := entries.Format(); err != nil || string(written) != string(data) {
		t.Errorf("wrote, with error %v:\n%s", err, written)
	}
	lock := &Lock{entries: entries}
	found, err := lock.Lookup("redis", download.Source{Kind: download.Chart, Address: "https://me:pw@charts.example.com/", Chart: "redis", Range: "^1.2", Fits: func(string) bool { return true }})
	if err != nil || found[0].Version != "1.10" || found[0].Sums[0] != download.Sum([]byte("a")) {
		t.Errorf("got %v, %v", found, err)
	}
	if found, err = lock.Lookup("redis", download.Source{Address: "https://example.com/any/thing/values.yaml?token=new"}); err != nil || len(found[0].Sums) != 2 {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestEveryProblemHasItsLine(t *testing.T) {
	const top = "bootstrap_lock: 1\naddons:\n  a:\n"
	sum := download.Sum(nil)
	for text, want := range map[string]string{
		"bootstrap_lock: 2\nlater: key":                         "x.lock:1: the file has format 2",
		"bootstrap_lock: one":                                   "x.lock:1: bootstrap_lock must be 1",
		header + "addons: {}":                                   "x.lock:2: the key bootstrap_lock",
		"bootstrap_lock: 1\naddon: {}":                          `x.lock:2: unknown key "addon"`,
		top + "<<<<<<< HEAD\n    - git: a\n=======":             "x.lock:",
		top + "    url: u":                                      "x.lock:4: addon \"a\" must have a list",
		top + "    - u":                                         "x.lock:4: an entry must be a mapping",
		top + "    - url: u":                                    "x.lock:4: this entry lacks its sha256",
		top + "    - url: u\n      sha256: abc":                 "x.lock:5: sha256 must be 64",
		top + "    - url: u\n      sha265: abc":                 `x.lock:5: unknown key "sha265"`,
		top + "    - {repo: r, sha256: " + sum + "}":            "x.lock:4: this entry lacks its version",
		top + "    - {repo: r, url: u, sha256: " + sum + "}":    "x.lock:4: an entry needs exactly one of",
		top + "    - {url: u, range: '1', sha256: " + sum + "}": "x.lock:4: only an entry with a repo",
		top + "    - {git: g, sha256: " + sum + "}":             "x.lock:4: a git repository takes no",
		top + "    - git: g\n    - git: g":                      "x.lock:5: this entry repeats that of line 4",
		top + "    - git: g\n  a: []":                           "x.lock:5: ",
	} {
		lock := Find(source.Files{FS: fstest.MapFS{"x.lock": {Data: []byte(text)}}}, []string{"x.yml"}, "")
		if err := lock.Err(); err == nil || !strings.Contains(err.Error(), want) || lock.CheckWritable() == nil {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestAnAddressIsWrittenWithoutCredentialsAndStillMatches(t *testing.T) {
	for _, c := range []struct{ address, secret, want string }{
		{"https://host/a.yaml", "", "https://host/a.yaml"},
		{"https://me:pw@host/a@b.yaml", "", "https://host/a@b.yaml"},
		{"https://me:p@w@host/a", "", "https://host/a"},
		{"https://me:p/w?x@host/a", "", "https://host/a"},
		{"https://host?to=me@token", "", "https://host?..."},
		{"https://host/a?x=1 token#more", "", "https://host/a?..."},
		{"https://host/a#token", "", "https://host/a"},
		{"token@host:team/repo", "", "host:team/repo"},
		{"oci://host/shop@sha256:abc", "", "oci://host/shop@sha256:abc"},
		{"@stable", "", "@stable"},
		{"https://host/s3cr3t-value/a", "s3cr3t-value", "https://host/(hidden)/a"},
		{"https://host/s3cr3t%2Bvalue/a", "s3cr3t+value", "https://host/(hidden)/a"},
		{"https://me:s3cr3t-value@host/a", "s3cr3t-value", "https://host/a"},
		{"https://me:pw@host/private?key=1", "https://me:pw@host/private?key=1", "(hidden)"},
		{"https://me:pw@host/a", "https://me:pw", "(hidden)"},
	} {
		var secrets redact.Redactor
		secrets.Learn(c.secret)
		got := Hide(download.File, c.address, secrets.Text)
		if got != c.want || !(Entry{Address: got}).isFor(download.Source{Address: c.address}) {
			t.Errorf("%s gave %s, want %s and a match", c.address, got, c.want)
		}
	}
}

func TestTheLockIsNamedAfterTheLastFile(t *testing.T) {
	for config, want := range map[string]string{"a/prod.yml": "a/prod.lock", "x.sops.yaml": "x.sops.lock", "prod.eu": "prod.eu.lock", "x.lock": "x.lock.lock", "-": ""} {
		if got := Find(source.Files{FS: fstest.MapFS{}}, []string{"base.yml", config}, "-"); got.Path != want || got.Exists() {
			t.Errorf("%s gave %+v, want %q", config, got, want)
		}
	}
}
