package manifest

import (
	"bytes"
	"fmt"
	"iter"

	"gopkg.in/yaml.v3"
)

// MaxAliasBytes limits the text that the aliases of one file may expand to. The YAML libraries count only nodes,
// which lets a small file that repeats one long string fill the memory.
const MaxAliasBytes = 64 << 20

// ErrAliasBytes says that a file exceeds MaxAliasBytes.
var ErrAliasBytes = fmt.Errorf("the file's aliases expand to more than %d MiB (excessive aliasing)", MaxAliasBytes>>20)

// CheckAliases returns an error if the aliases in YAML text expand to more than MaxAliasBytes. It is for text that
// another library is about to decode, and leaves syntax errors to that library.
func CheckAliases(file string, text []byte) error {
	return new(AliasCounter).Add(Position{file, 1}, text)
}

// checkAliases applies MaxAliasBytes to the documents of one file together.
func checkAliases(documents []document) error {
	var counter AliasCounter
	for _, d := range documents {
		if d.isJSON {
			continue
		}
		if err := counter.Add(d.start, d.text); err != nil {
			return err
		}
	}
	return nil
}

// AliasCounter adds up the text that the aliases in the parts of one file stand for, without expanding anything.
type AliasCounter struct {
	anchorSizes map[*yaml.Node]int
	aliasBytes  int
}

// Add counts the aliases in the YAML text that begins at start, and fails once the sum exceeds MaxAliasBytes.
func (c *AliasCounter) Add(start Position, text []byte) error {
	if !mayHaveAlias(text) {
		return nil
	}
	c.anchorSizes = map[*yaml.Node]int{}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var root yaml.Node
		if decoder.Decode(&root) != nil {
			break
		}
		if c.measure(&root); c.aliasBytes > MaxAliasBytes {
			return document{text: text, start: start}.firstContent().Errorf("%v", ErrAliasBytes)
		}
	}
	return nil
}

// measure returns the length of the text in a node once its aliases are expanded, and adds their share to
// aliasBytes. It stops counting past the limit, so the sums cannot overflow.
func (c *AliasCounter) measure(node *yaml.Node) int {
	if c.aliasBytes > MaxAliasBytes {
		return 0
	}
	if node.Kind == yaml.AliasNode {
		c.aliasBytes += c.anchorSizes[node.Alias]
		return c.anchorSizes[node.Alias]
	}
	size := len(node.Value)
	for _, child := range node.Content {
		size += c.measure(child)
	}
	if node.Anchor != "" {
		c.anchorSizes[node] = size
	}
	return size
}

// mayHaveAlias reports whether text holds both &NAME and *NAME for some name. It saves ordinary documents a second
// parse, even those with a shell script or a regular expression.
func mayHaveAlias(text []byte) bool {
	anchors := map[string]bool{}
	for name := range namesAfter('&', text) {
		anchors[string(name)] = true
	}
	if len(anchors) == 0 {
		return false
	}
	for name := range namesAfter('*', text) {
		if anchors[string(name)] {
			return true
		}
	}
	return false
}

// namesAfter yields each name that directly follows the indicator, and that the YAML libraries allow for an anchor.
func namesAfter(indicator byte, text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := text; ; {
			at := bytes.IndexByte(rest, indicator)
			if at < 0 {
				return
			}
			rest = rest[at+1:]
			end := 0
			for end < len(rest) && isAnchorByte(rest[end]) {
				end++
			}
			if end > 0 && !yield(rest[:end]) {
				return
			}
		}
	}
}

func isAnchorByte(b byte) bool {
	return b == '_' || b == '-' || ('0' <= b && b <= '9') || ('a' <= b && b <= 'z') || ('A' <= b && b <= 'Z')
}
