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
	return checkAliases([]document{{text: text, start: Position{file, 1}}})
}

// checkAliases applies MaxAliasBytes to the documents of one file together, without expanding anything.
func checkAliases(documents []document) error {
	var counter aliasCounter
	for _, d := range documents {
		if d.isJSON || !mayHaveAlias(d.text) {
			continue
		}
		counter.anchorSizes = map[*yaml.Node]int{}
		for decoder := yaml.NewDecoder(bytes.NewReader(d.text)); ; {
			var root yaml.Node
			if decoder.Decode(&root) != nil {
				break
			}
			if counter.measure(&root); counter.aliasBytes > MaxAliasBytes {
				return d.firstContent().Errorf("%v", ErrAliasBytes)
			}
		}
	}
	return nil
}

// aliasCounter adds up the text that aliases stand for.
type aliasCounter struct {
	anchorSizes map[*yaml.Node]int
	aliasBytes  int
}

// measure returns the length of the text in a node once its aliases are expanded, and adds their share to
// aliasBytes. It stops counting past the limit, so the sums cannot overflow.
func (c *aliasCounter) measure(node *yaml.Node) int {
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
