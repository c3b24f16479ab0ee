package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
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

var newline = []byte("\n")

// ToUTF8 decodes a file as kubectl does: UTF-8, unless a byte order mark says UTF-16.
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

// split cuts a file into documents where apimachinery's YAMLOrJSONDecoder does. That decoder tells no lines.
func split(file string, text []byte) ([]document, error) {
	var documents []document
	lineAt := func(offset int) Position { return Position{file, 1 + bytes.Count(text[:offset], newline)} }
	consumed := 0
	if utilyaml.IsJSONBuffer(text) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		line, counted := 1, 0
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
				break // Flow-style YAML also starts with a brace.
			}
			consumed = int(decoder.InputOffset())
			line += bytes.Count(text[counted:consumed-len(raw)], newline)
			counted = consumed - len(raw)
			documents = append(documents, document{text: raw, start: Position{file, line}, isJSON: true})
		}
	}
	rest, err := splitYAML(lineAt(consumed), text[consumed:])
	return append(documents, rest...), err
}

func splitYAML(start Position, text []byte) ([]document, error) {
	var documents []document
	// The reader can lose a last line that has no line end.
	input := io.Reader(bytes.NewReader(text))
	if !bytes.HasSuffix(text, newline) {
		input = io.MultiReader(input, bytes.NewReader(newline))
	}
	reader := utilyaml.NewYAMLReader(bufio.NewReader(input))
	for next := start; ; {
		chunk, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return documents, badSeparator(start, text).Errorf("a document separator (---) must stand alone on its line")
		}
		documents = append(documents, document{text: chunk, start: next})
		next.Line += bytes.Count(chunk, newline) + 1
	}
}

func badSeparator(at Position, text []byte) Position {
	for line := range bytes.Lines(text) {
		if rest, ok := bytes.CutPrefix(line, []byte("---")); ok && !isBlank(rest) {
			break
		}
		at.Line++
	}
	return at
}

func isBlank(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#'
}

// firstContent is the position of the document's first line that is no comment or separator.
func (d document) firstContent() Position {
	at := d.start
	for line := range bytes.Lines(d.text) {
		if !isBlank(bytes.TrimPrefix(line, []byte("---"))) {
			break
		}
		at.Line++
	}
	return at
}
