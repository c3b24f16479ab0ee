package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// document is one YAML or JSON document of a file.
type document struct {
	text   []byte
	start  Position
	isJSON bool
}

var newline, crlf = []byte("\n"), []byte("\r\n")

// ToUTF8 decodes a file as kubectl does: as UTF-8, unless a byte order mark says UTF-16. It rejects binary data.
func ToUTF8(file string, data []byte) ([]byte, error) {
	text := data
	if !utf8.Valid(data) || bytes.HasPrefix(data, []byte("\ufeff")) {
		var err error
		if text, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data); err != nil {
			return nil, Position{File: file}.Errorf("cannot decode the text: %v", err)
		}
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, Position{File: file}.Errorf("the file is binary, or UTF-16 with no byte order mark; save it as UTF-8")
	}
	return text, nil
}

// splitDocuments splits a file into documents at the same places as apimachinery's YAMLOrJSONDecoder, which cannot
// be used here because it reports no line numbers.
func splitDocuments(start Position, text []byte) ([]document, error) {
	var documents []document
	lineAt := func(offset int) Position {
		return Position{start.File, start.Line + bytes.Count(text[:offset], newline)}
	}
	consumed := 0
	if utilyaml.IsJSONBuffer(text) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		line, counted := start.Line, 0
		for {
			var raw json.RawMessage
			err := decoder.Decode(&raw)
			if errors.Is(err, io.EOF) {
				return documents, nil
			}
			if err != nil && len(documents) > 1 {
				return nil, lineAt(consumed).Errorf("invalid JSON after this line: %v", err)
			}
			if err != nil {
				break // The rest is read as YAML, whose flow style also starts with a brace.
			}
			consumed = int(decoder.InputOffset())
			line += bytes.Count(text[counted:consumed-len(raw)], newline)
			counted = consumed - len(raw)
			documents = append(documents, document{text: raw, start: Position{start.File, line}, isJSON: true})
		}
	}
	rest, err := splitYAML(lineAt(consumed), text[consumed:])
	return append(documents, rest...), err
}

// splitYAML splits text at its --- lines, as apimachinery's YAMLReader does. It returns slices of the text, which
// is faster than YAMLReader's two copies of every line.
func splitYAML(start Position, text []byte) ([]document, error) {
	if len(text) > 0 && !bytes.HasSuffix(text, newline) {
		text = slices.Concat(text, newline)
	}
	if bytes.Contains(text, crlf) {
		text = bytes.ReplaceAll(text, crlf, newline)
	}
	var documents []document
	at, from, to := start, 0, 0
	for line := range bytes.Lines(text) {
		rest, isSeparator := bytes.CutPrefix(line, []byte("---"))
		if isSeparator && !isBlankOrComment(rest) {
			return documents, at.Errorf("a document separator (---) must stand alone on its line")
		}
		if at.Line++; isSeparator && to > from {
			documents = append(documents, document{text: text[from:to], start: start})
			start, from = at, to+len(line)
		}
		to += len(line)
	}
	if to > from {
		documents = append(documents, document{text: text[from:to], start: start})
	}
	return documents, nil
}

func isBlankOrComment(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#'
}

// firstContent returns the position of the document's first line that is not blank, a comment or a separator.
func (d document) firstContent() Position {
	at := d.start
	for line := range bytes.Lines(d.text) {
		if !isBlankOrComment(bytes.TrimPrefix(line, []byte("---"))) {
			break
		}
		at.Line++
	}
	return at
}
