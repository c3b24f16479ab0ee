// Package sops decrypts, in memory, the files that sops has encrypted. It runs the user's own sops program, because
// the library would link the SDK of every cloud.
package sops

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"path"
	"slices"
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
	mu    sync.Mutex
	files *sync.Map // *decryption by the hash of the stored content, shared with its forks
	// used are the decryptions that it has been asked for.
	used []*decryption
}

// decryption is the result for one stored content. A failure is not kept, as a key service may answer the next time.
type decryption struct {
	turn    chan struct{} // holds a token while a caller reads or sets file
	file    *File
	secrets []field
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
		entry.file, entry.secrets = &File{Data: plain, lines: lines}, secrets
	}
	d.use(entry)
	return *entry.file, nil
}

func (d *Decrypter) entryFor(text []byte) *decryption {
	entry, _ := d.sharedFiles().LoadOrStore(sha256.Sum256(text), &decryption{turn: make(chan struct{}, 1)})
	return entry.(*decryption)
}

func (d *Decrypter) sharedFiles() *sync.Map {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files == nil {
		d.files = &sync.Map{}
	}
	return d.files
}

func (d *Decrypter) use(entries ...*decryption) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, entry := range entries {
		if !slices.Contains(d.used, entry) {
			d.used = append(d.used, entry)
		}
	}
}

// Fork gives a Decrypter that decrypts no file again that d or another fork has, but knows only the values of the files that it is asked for.
func (d *Decrypter) Fork() *Decrypter {
	if d == nil {
		return nil
	}
	return &Decrypter{files: d.sharedFiles()}
}

// Adopt has d know the values that a fork knows.
func (d *Decrypter) Adopt(fork *Decrypter) {
	if d == nil || fork == nil {
		return
	}
	fork.mu.Lock()
	used := slices.Clone(fork.used)
	fork.mu.Unlock()
	d.use(used...)
}

// Teach tells a redactor every value that has been decrypted so far.
func (d *Decrypter) Teach(r *redact.Redactor) {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, entry := range d.used {
		for _, secret := range entry.secrets {
			r.LearnDecrypted(secret.key, secret.value)
		}
	}
}
