package manifest

import (
	"encoding/json"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// DecodeYAML returns the value that kubectl reads from one YAML document. It uses kubectl's YAML parser, and for
// speed skips kubectl's conversion to JSON text and back wherever that would not change the result.
func DecodeYAML(text []byte) (any, error) {
	if CheckAliases("", text) != nil {
		return nil, ErrAliasBytes
	}
	return decodeYAML(text)
}

// decodeYAML is DecodeYAML for text whose aliases have been checked.
func decodeYAML(text []byte) (any, error) {
	var parsed any
	if err := yamlv2.Unmarshal(text, &parsed); err != nil {
		return nil, err
	}
	if value, ok := asJSONValue(parsed, 0); ok {
		return value, nil
	}
	return decodeThroughJSON(text)
}

// decodeThroughJSON decodes YAML exactly as kubectl does, by converting it to JSON text first.
func decodeThroughJSON(text []byte) (any, error) {
	asJSON, err := kubeyaml.YAMLToJSON(text)
	if err != nil {
		return nil, err
	}
	var value any
	err = utiljson.Unmarshal(asJSON, &value)
	return value, err
}

// maxDirectDepth is the deepest nesting that asJSONValue converts. It is well under the JSON decoder's limit, so
// that the JSON decoder still decides which documents are too deep.
const maxDirectDepth = 1000

// asJSONValue converts parsed YAML to the Go types that decoded JSON has. It reports false for anything that the
// conversion to JSON treats specially, such as a key that is not a string.
func asJSONValue(parsed any, depth int) (_ any, ok bool) {
	if depth > maxDirectDepth {
		return nil, false
	}
	switch value := parsed.(type) {
	case nil, bool, int64:
		return parsed, true
	case int:
		return int64(value), true
	case string:
		return parsed, utf8.ValidString(value)
	case float64: // JSON turns a whole number such as 1.0 into an integer.
		var number any
		encoded, err := json.Marshal(value)
		ok = err == nil && utiljson.Unmarshal(encoded, &number) == nil
		return number, ok
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			if list[i], ok = asJSONValue(item, depth+1); !ok {
				return nil, false
			}
		}
		return list, true
	case map[any]any:
		fields := make(map[string]any, len(value))
		for key, item := range value {
			name, isText := key.(string)
			if fields[name], ok = asJSONValue(item, depth+1); !ok || !isText || !utf8.ValidString(name) {
				return nil, false
			}
		}
		return fields, true
	}
	return nil, false
}
