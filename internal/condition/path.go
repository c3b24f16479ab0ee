package condition

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"
)

// Path is one JSONPath expression in braces, as kubectl takes it, such as {.status.phase}.
type Path string

// Values returns what the path selects in an object, each as kubectl prints it. A field that is absent or null gives none.
func (p Path) Values(object map[string]any) ([]string, error) {
	// A JSONPath keeps state while it runs, so each call parses its own.
	parsed := jsonpath.New("").AllowMissingKeys(true)
	if err := parsed.Parse(string(p)); err != nil {
		return nil, err
	}
	results, err := parsed.FindResults(object)
	if err != nil {
		return nil, err
	}
	var values []string
	for found := range slices.Chunk(slices.Concat(results...), 1) {
		if !found[0].IsValid() || found[0].Interface() == nil {
			continue
		}
		var text strings.Builder
		if err := parsed.PrintResults(&text, found); err != nil {
			return nil, err
		}
		values = append(values, text.String())
	}
	return values, nil
}

// pathEnd returns the index just after the braces of a condition's path, or 0 if it has none or they are not closed.
// A brace in a quoted string doesn't count.
func pathEnd(text string) int {
	start := strings.IndexByte(text, '=') + 1
	if start == 0 || !strings.HasPrefix(text[start:], "{") {
		return 0
	}
	var quote byte
	for i := start; i < len(text); i++ {
		switch char := text[i]; {
		case char == '\\':
			i++
		case quote != 0 && char == quote:
			quote = 0
		case quote == 0 && (char == '"' || char == '\''):
			quote = char
		case quote == 0 && char == '}':
			return i + 1
		}
	}
	return 0
}

// parsePath fills in Path and Value from a condition's first word, which is SUBJECT={PATH} or SUBJECT={PATH}=VALUE.
func (c *Condition) parsePath(word string) error {
	end := pathEnd(word)
	if end == 0 {
		return errors.New("write the path in braces, straight after the =, as in pod/web={.status.phase}=Running")
	}
	_, path, _ := strings.Cut(word[:end], "=")
	value, hasValue := strings.CutPrefix(word[end:], "=")
	if len(value) > 1 && strings.Contains(`"'`, value[:1]) && value[0] == value[len(value)-1] {
		value = value[1 : len(value)-1]
	}
	switch {
	case hasValue != (value != ""), strings.HasPrefix(value, "="):
		return errors.New("after the path write =VALUE, or nothing to wait for any value")
	case strings.Contains(value, " -l "):
		return errors.New("give -l and its selector as arguments of their own")
	}
	c.Path, c.Value = Path(path), value
	parsed, err := jsonpath.Parse("", path)
	if err == nil {
		err = checkPath(parsed.Root)
	}
	if err != nil {
		return fmt.Errorf("bad JSONPath: %w", err)
	}
	return nil
}

// checkPath refuses what client-go parses but could never evaluate to a field, as a wait for it would only time out.
func checkPath(root *jsonpath.ListNode) error {
	if err := checkNodes(root); err != nil {
		return err
	}
	if steps, is := root.Nodes[0].(*jsonpath.ListNode); is && len(root.Nodes) == 1 && len(steps.Nodes) > 0 {
		if field, is := steps.Nodes[0].(*jsonpath.FieldNode); (is && field.Value != "") || steps.Nodes[0].Type() == jsonpath.NodeRecursive {
			return nil
		}
	}
	return errors.New("it must start with a field, as {.status.phase} does")
}

func checkNodes(nodes ...jsonpath.Node) (err error) {
	for _, node := range nodes {
		switch node := node.(type) {
		case *jsonpath.ListNode:
			err = checkNodes(node.Nodes...)
		case *jsonpath.IdentifierNode:
			err = fmt.Errorf("%s needs a dot before it if it is a field, and quotes if it is a value", node.Name)
		case *jsonpath.FilterNode:
			if err = checkNodes(node.Left, node.Right); !slices.Contains([]string{"exists", "==", "!=", "<", "<=", ">", ">="}, node.Operator) {
				err = fmt.Errorf("a filter has no operator %s; write ==, !=, <, <=, > or >=", node.Operator)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
