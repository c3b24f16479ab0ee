package manifest

import (
	"encoding/json"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// DecodeYAML gives the value that kubectl reads from one YAML document.
// It uses kubectl's parser, but leaves out the trip through JSON where that would change nothing.
func DecodeYAML(text []byte) (any, error) {
	var parsed any
	if err := yamlv2.Unmarshal(text, &parsed); err != nil {
		return nil, err
	}
	if value, ok := asJSONValue(parsed, 0); ok {
		return value, nil
	}
	return decodeThroughJSON(text)
}

func decodeThroughJSON(text []byte) (any, error) {
	asJSON, err := kubeyaml.YAMLToJSON(text)
	if err != nil {
		return nil, err
	}
	var value any
	err = utiljson.Unmarshal(asJSON, &value)
	return value, err
}

// plainDepth is well under the depth that the JSON decoder refuses.
const plainDepth = 1000

// asJSONValue gives up on whatever has rules of its own in JSON, such as a key that is no text.
func asJSONValue(parsed any, depth int) (_ any, ok bool) {
	if depth > plainDepth {
		return nil, false
	}
	switch value := parsed.(type) {
	case nil, bool, int64:
		return parsed, true
	case int:
		return int64(value), true
	case string:
		return parsed, utf8.ValidString(value)
	case float64: // 1.0 comes back as an integer.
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
