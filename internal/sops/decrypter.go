// Package sops decrypts, in memory, the files that sops has encrypted. It runs the user's own sops program, because
// the library would link the SDK of every cloud.
package sops

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"path"
	"strings"
	"sync"

	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/redact"
)

// File is the content of a file that may have been encrypted.
type File struct {
	Data   []byte // the plain text
	Stored []byte // the file as it is stored, if sops had encrypted it, and otherwise nil

	lines []linePair
}

// Decrypter decrypts each file once, and remembers the values that were ciphertext. It is safe for concurrent use,
// and its zero value is ready. A nil Decrypter decrypts too, but remembers nothing.
type Decrypter struct {
	mu      sync.Mutex
	files   map[[sha256.Size]byte]*decryption // by the hash of the stored content
	secrets []field
}

// decryption is the result for one stored content. A failure is not kept, as a key service may answer the next time.
type decryption struct {
	turn chan struct{} // holds a token while a caller reads or sets file
	file *File
}

// Decrypt returns the plain text of data, the content of the file called name. Data that sops has not encrypted is
// returned as it is, without running sops. It is an error if data has encrypted values that cannot be decrypted.
func (d *Decrypter) Decrypt(ctx context.Context, name string, data []byte) (File, error) {
	stored, err := recognize(name, data)
	if err != nil {
		return File{}, err
	}
	if stored == nil {
		return File{Data: data}, nil
	}
	if d == nil {
		d = new(Decrypter)
	}
	file, err := d.decryptOnce(ctx, name, stored)
	if err != nil {
		return File{}, err
	}
	file.Data, file.Stored = bytes.Clone(file.Data), data
	// sops stores a binary file just as it stores JSON whose only key is "data". Only the name tells them apart.
	if stored.format == formatBinary && strings.EqualFold(path.Ext(name), ".json") && !isJSONCollection(file.Data) {
		file.Data, err = json.Marshal(map[string]string{"data": string(file.Data)})
	}
	return file, err
}

func isJSONCollection(data []byte) bool {
	return bytes.IndexAny(bytes.TrimSpace(data), "{[") == 0 && json.Valid(data)
}

// decryptOnce runs sops, unless it has already decrypted the same content.
func (d *Decrypter) decryptOnce(ctx context.Context, name string, stored *encryptedFile) (File, error) {
	entry := d.entryFor(stored.text)
	select {
	case entry.turn <- struct{}{}:
		defer func() { <-entry.turn }()
	case <-ctx.Done():
		return File{}, interrupted(ctx, name)
	}
	if entry.file == nil {
		plain, err := run(ctx, manifest.Position{File: name}, stored)
		if err != nil {
			return File{}, err
		}
		secrets, lines := stored.compare(plain)
		entry.file = &File{Data: plain, lines: lines}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.secrets = append(d.secrets, secrets...)
	}
	return *entry.file, nil
}

func (d *Decrypter) entryFor(text []byte) *decryption {
	sum := sha256.Sum256(text)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files == nil {
		d.files = map[[sha256.Size]byte]*decryption{}
	}
	if d.files[sum] == nil {
		d.files[sum] = &decryption{turn: make(chan struct{}, 1)}
	}
	return d.files[sum]
}

// Teach tells a redactor every value that has been decrypted so far.
func (d *Decrypter) Teach(r *redact.Redactor) {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, secret := range d.secrets {
		r.LearnDecrypted(secret.key, secret.value)
	}
}
