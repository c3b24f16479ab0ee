package chart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"

	"example.com/bootstrap/internal/download"
)

// Violation is a part of the values that a schema of the chart rejects.
type Violation struct {
	Path []string // the keys that lead to the values of the subchart whose schema this is
	*jsonschema.ValidationError
}

// validate checks values against the schemas of a chart and its subcharts. Helm's own validation is not used,
// because it downloads past the cache, and quotes values that may be secret.
func (c *Chart) validate(part *helm.Chart, values map[string]any, path []string) []Violation {
	var violations []Violation
	if schema := c.schemas[string(part.Schema)]; schema != nil {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); ok {
			violations = append(violations, Violation{path, invalid})
		}
	}
	for _, sub := range part.Dependencies() {
		if own, err := common.Values(values).Table(sub.Name()); err == nil {
			violations = append(violations, c.validate(sub, own, append(slices.Clone(path), sub.Name()))...)
		}
	}
	return violations
}

// compileSchema compiles the values.schema.json of one chart or subchart into c.schemas. Remote references go
// through the cache.
func (c *Chart) compileSchema(ctx context.Context, cache *download.Cache, part *helm.Chart) error {
	if len(part.Schema) == 0 {
		return nil
	}
	const url = "chart:///values.schema.json"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(schemaLoader(func(address string) ([]byte, error) {
		if strings.HasPrefix(address, "urn:") {
			return []byte("true"), nil // As in Helm, such a reference allows anything.
		}
		return cache.Fetch(ctx, cache.FixedFile(address))
	}))
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(part.Schema))
	if err == nil {
		err = compiler.AddResource(url, document)
	}
	if err == nil {
		c.schemas[string(part.Schema)], err = compiler.Compile(url)
	}
	if err != nil {
		return fmt.Errorf("values.schema.json of chart %s: %w", part.Name(), err)
	}
	return nil
}

// schemaLoader adapts a function that downloads to jsonschema.URLLoader.
type schemaLoader func(address string) ([]byte, error)

func (l schemaLoader) Load(address string) (any, error) {
	data, err := l(address)
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(data))
}
