package revision

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/record"
)

// partSize leaves room under a Secret's limit of 1 MiB.
const partSize = 768 << 10

// compression takes under half the time of gzip's default level, for a quarter more bytes. A run waits for it.
const compression = 2

// Part is a Secret of a revision, with what it holds.
type Part struct {
	record.RevisionPart
	Data []byte
}

// storedShare is the JSON that the parts in one namespace hold together, under gzip.
type storedShare struct {
	// Nonce keeps the parts' checksums, which lie in the state namespace, from confirming a guess at a secret value.
	Nonce string `json:"nonce"`
	*Content
}

// Pack compresses the shares of Split, and cuts them into parts. It calls newName for each.
func Pack(shares map[string]*Content, newName func() string) ([]Part, error) {
	var parts []Part
	for _, namespace := range slices.Sorted(maps.Keys(shares)) {
		var packed bytes.Buffer
		writer, _ := gzip.NewWriterLevel(&packed, compression) // The level is valid.
		if err := errors.Join(json.NewEncoder(writer).Encode(storedShare{rand.Text(), shares[namespace]}), writer.Close()); err != nil {
			return nil, err
		}
		for data := range slices.Chunk(packed.Bytes(), partSize) {
			parts = append(parts, Part{record.RevisionPart{Namespace: namespace, Name: newName(), SHA256: download.Sum(data)}, data})
		}
	}
	return parts, nil
}

// Check fails if the part doesn't hold what was written to it.
func (p Part) Check() error {
	if download.Sum(p.Data) != p.SHA256 {
		return fmt.Errorf("the checksum of its Secret %s/%s does not match", p.Namespace, p.Name)
	}
	return nil
}

// Unpack reads the parts of a revision, which have passed Check, in the order that Pack gave them.
func Unpack(parts []Part) (*Content, error) {
	packed := map[string][]byte{}
	for _, part := range parts {
		packed[part.Namespace] = append(packed[part.Namespace], part.Data...)
	}
	content := &Content{storedIn: map[string][]string{}}
	for _, namespace := range slices.Sorted(maps.Keys(packed)) {
		reader, err := gzip.NewReader(bytes.NewReader(packed[namespace]))
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(reader)
		if err != nil {
			return nil, err
		}
		var share Content
		if err := utiljson.Unmarshal(data, &share); err != nil { // Unlike the standard library's, it keeps integers whole.
			return nil, err
		}
		content.merge(&share)
		content.storedIn[namespace] = share.Secrets.All()
	}
	if content.Settings == nil {
		return nil, errors.New("it has no settings")
	}
	return content, nil
}
