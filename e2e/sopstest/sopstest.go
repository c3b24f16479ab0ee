// Package sopstest makes age keys, and encrypts files for them with the real sops.
package sopstest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/bootstrap/e2e/testcluster/programs"
)

// Key is an age key that was made for one test.
type Key struct {
	Programs  string // the folder that holds sops
	File      string // holds the private key
	Recipient string // the public key

	t testing.TB
}

// NewKey makes a key. It skips the test under -short, which needs no other program.
func NewKey(t testing.TB) *Key {
	t.Helper()
	if testing.Short() {
		t.Skip("needs sops and age")
	}
	folder, err := programs.FindSops(t.Context(), os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	k := &Key{Programs: folder, File: filepath.Join(t.TempDir(), "age.key"), t: t}
	k.run("", "age-keygen", "-o", k.File)
	k.Recipient = strings.TrimSpace(k.run("", "age-keygen", "-y", k.File))
	return k
}

// Env returns the variables with which a process finds sops and the key, as NAME=VALUE.
func (k *Key) Env() []string {
	return []string{"PATH=" + k.Programs + string(os.PathListSeparator) + os.Getenv("PATH"), "SOPS_AGE_KEY_FILE=" + k.File}
}

// Setenv sets the variables of Env in this process until the test ends. The test cannot be parallel.
func (k *Key) Setenv() *Key {
	for _, variable := range k.Env() {
		name, value, _ := strings.Cut(variable, "=")
		k.t.Setenv(name, value)
	}
	return k
}

// Encrypt returns plain as sops stores it. format is yaml, json, dotenv, ini or binary, and flags are further ones
// for sops, such as --encrypted-regex.
func (k *Key) Encrypt(format, plain string, flags ...string) string {
	k.t.Helper()
	args := append([]string{"--config", os.DevNull, "--encrypt", "--age", k.Recipient, "--input-type", format, "--output-type", format}, flags...)
	return k.run(plain, "sops", append(args, "/dev/stdin")...)
}

func (k *Key) run(input, program string, args ...string) string {
	k.t.Helper()
	var complaint bytes.Buffer
	command := exec.CommandContext(k.t.Context(), filepath.Join(k.Programs, program), args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaint
	command.Env = []string{"SOPS_DISABLE_VERSION_CHECK=true"} // The user's own variables could name further keys.
	output, err := command.Output()
	if err != nil {
		k.t.Fatalf("%s: %v\n%s", program, err, &complaint)
	}
	return string(output)
}
