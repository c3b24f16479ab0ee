package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/bootstrap/internal/manifest"
)

// format is one of the ways in which sops stores a file, as its --input-type names them.
type format string

const (
	formatYAML   format = "yaml"
	formatJSON   format = "json"
	formatDotenv format = "dotenv"
	formatINI    format = "ini"
	formatBinary format = "binary"
)

// encryptedFile is a file that sops has encrypted.
type encryptedFile struct {
	format    format
	text      []byte       // in UTF-8, with LF line ends
	documents []*yaml.Node // of YAML and JSON
}

const (
	// marker starts every encrypted value. Each encrypted file has at least one, which is its MAC.
	marker = "ENC[AES256_GCM,"
	// ciphertext matches an encrypted value. It takes a damaged one too, but no placeholder such as ENC[AES256_GCM,...].
	ciphertext = `ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]{16}\S*`
	// assignment matches what comes before the value in KEY=VALUE.
	assignment = `(?:export )?[\w.-]+[ \t]*=[ \t]*["']?`
	// lineEnd matches what may follow a value on its line.
	lineEnd = `[ \t]*(?:#.*)?$`
)

var (
	isCiphertext = regexp.MustCompile(`^` + ciphertext + `$`).MatchString
	// isAssignment matches a kustomization's literal, or a flag, whose value is encrypted.
	isAssignment = regexp.MustCompile(`^` + assignment + ciphertext + `$`).MatchString
	dotenvMAC    = regexp.MustCompile(`(?m)^sops_mac=`)
	iniMAC       = regexp.MustCompile(`(?ms)^\[sops\]$.*^mac *=`)
	// encryptedLine matches a lone value, one of a dotenv or INI file, or the MAC of YAML or JSON that can no longer be parsed.
	// An indented value is more likely a part of a template that carries an encrypted file as text.
	encryptedLine = regexp.MustCompile(`(?m)^(?:["']?|[^\s#;=][^=\n]*=[ \t]*["']?|[\w.-]+: |sops:\n(?: .*\n)* +mac: |\t+"[^"\n]+": ")` + ciphertext + lineEnd)
	// indentedLine matches the indented values, which count only in a file that carries no metadata.
	indentedLine = regexp.MustCompile(`(?m)^[ \t]+(?:` + assignment + `)?` + ciphertext + lineEnd)
)

// HasCiphertext reports whether data holds a value that sops has encrypted, in any place.
func HasCiphertext(data []byte) bool { return bytes.Contains(normalize(data), []byte(marker)) }

var (
	anyCiphertext = regexp.MustCompile(`ENC\[AES256_GCM,[^\]\s]*\]`)
	anyMAC        = regexp.MustCompile(`(?m)^(?:sops_|\s*"?)mac"?\s*[:=]\s*"?(` + anyCiphertext.String() + `)`)
)

// Ciphertexts lists the encrypted values of a stored file, with its MAC.
func Ciphertexts(data []byte) []string {
	return anyCiphertext.FindAllString(string(normalize(data)), -1)
}

// MAC returns the encrypted MAC of a stored file, or "" if it has none.
func MAC(data []byte) string {
	found := anyMAC.FindAllSubmatch(normalize(data), -1)
	if found == nil {
		return ""
	}
	return string(found[len(found)-1][1]) // sops writes its metadata last.
}

// normalize undoes what an editor, a shell's redirection or git may have done to a text file on Windows.
func normalize(data []byte) []byte {
	for _, byteOrderMark := range []string{"\ufeff", "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(data, []byte(byteOrderMark)) {
			if text, err := manifest.ToUTF8("", data); err == nil {
				return text
			}
		}
	}
	return data
}

// recognize tells by the content whether sops has encrypted a file, and returns nil if it has not. It fails if the
// file has encrypted values, but not the metadata that sops needs for them.
func recognize(name string, data []byte) (*encryptedFile, error) {
	if !HasCiphertext(data) {
		return nil, nil
	}
	file := &encryptedFile{text: bytes.ReplaceAll(normalize(data), []byte("\r\n"), []byte("\n"))}
	documents, isTree := parseDocuments(file.text)
	switch {
	case isTree && slices.ContainsFunc(documents, func(root *yaml.Node) bool { return macOf(root) != nil && !isSopsSecret(root) }):
		file.format, file.documents = treeFormat(file.text, documents[0]), documents
		return file, checkEncryptedTogether(name, documents)
	case isTree:
		for _, root := range documents {
			if stray := findStray(root); stray != nil {
				return nil, errNoMetadata(name, stray.Line)
			}
		}
		return nil, nil
	case dotenvMAC.Match(file.text):
		file.format = formatDotenv
		return file, nil
	case iniMAC.Match(file.text):
		file.format = formatINI
		return file, nil
	}
	found := encryptedLine.FindIndex(file.text)
	if found == nil && MAC(file.text) == "" && !bytes.Contains(file.text, []byte("sops_mac=")) {
		found = indentedLine.FindIndex(file.text)
	}
	if found != nil {
		return nil, errNoMetadata(name, 1+bytes.Count(file.text[:found[1]], []byte("\n")))
	}
	return nil, nil
}

func errNoMetadata(name string, line int) error {
	return manifest.Position{File: name, Line: line}.Errorf("this value is encrypted with sops, but the file's sops metadata " +
		"is missing or damaged, so it cannot be decrypted; restore the file as sops wrote it")
}

// parseDocuments returns the documents of YAML or JSON that are not empty. It reports false for other text, much of
// which YAML would take for one long string.
func parseDocuments(text []byte) (documents []*yaml.Node, isTree bool) {
	for decoder := yaml.NewDecoder(bytes.NewReader(manifest.WithYAMLEscapes(text))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return documents, errors.Is(err, io.EOF) && len(documents) > 0
		}
		for _, root := range document.Content {
			if root.Kind != yaml.ScalarNode {
				documents = append(documents, root)
			} else if root.Tag != "!!null" {
				return nil, false
			}
		}
	}
}

// child returns the value of a mapping's key, or nil.
func child(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

func textOf(mapping *yaml.Node, key string) string {
	if value := child(mapping, key); value != nil {
		return value.Value
	}
	return ""
}

// macOf returns the MAC in a mapping's sops metadata, or nil if it has none.
func macOf(mapping *yaml.Node) *yaml.Node { return child(child(mapping, "sops"), "mac") }

func isSopsSecret(root *yaml.Node) bool {
	return manifest.IsSopsSecret(textOf(root, "apiVersion"), textOf(root, "kind"))
}

func treeFormat(text []byte, root *yaml.Node) format {
	switch {
	case !json.Valid(text):
		return formatYAML
	case len(root.Content) == 4 && child(root, "data") != nil && child(root, "data").Tag == "!!str":
		return formatBinary
	}
	return formatJSON
}

// checkEncryptedTogether refuses a file that was joined from several, for which sops itself would give a misleading reason.
func checkEncryptedTogether(name string, documents []*yaml.Node) error {
	first := macOf(documents[0])
	for _, root := range documents {
		at := manifest.Position{File: name, Line: root.Line}
		if isSopsSecret(root) {
			return at.Errorf("a SopsSecret stays encrypted for its operator, so it cannot share a file with other encrypted documents")
		}
		if mac := macOf(root); mac == nil || mac.Value != first.Value {
			return at.Errorf("sops did not encrypt this document together with the others, so no MAC covers the file; " +
				"keep it in a file of its own, or encrypt them all at once")
		}
	}
	return nil
}

// findStray returns an encrypted value that no mapping around it has metadata for, or nil. A mapping that has its
// metadata is a whole encrypted document, which is meant for some program in the cluster.
func findStray(node *yaml.Node) *yaml.Node {
	if text := strings.TrimSpace(node.Value); strings.Contains(text, marker) && (isCiphertext(text) || isAssignment(text)) {
		return node
	}
	if macOf(node) != nil {
		return nil
	}
	for _, inner := range node.Content {
		if stray := findStray(inner); stray != nil {
			return stray
		}
	}
	return nil
}

// HasStray reports whether a part of a document has an encrypted value that it has no metadata for.
func HasStray(node *yaml.Node) bool { return findStray(node) != nil }

// IsStillEncrypted reports whether a decoded document is one that sops has encrypted, or has a value from one.
func IsStillEncrypted(document any) bool {
	text, err := json.Marshal(document)
	if err != nil {
		return false // It is no decoded document.
	}
	file, err := recognize("", text)
	return file != nil || err != nil
}
