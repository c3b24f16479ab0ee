package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"helm.sh/helm/v4/pkg/chart/common"
	helmvalues "helm.sh/helm/v4/pkg/chart/common/util"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	helmchart "helm.sh/helm/v4/pkg/chart/v2/util"
	helmrelease "helm.sh/helm/v4/pkg/release/v1/util"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/source"
)

// ReadValues reads a values file as Helm does. With a dotted key it takes that part of the one document that has it.
func ReadValues(files source.Files, path, key string) (map[string]any, error) {
	data, err := files.ReadFile(path)
	if err == nil {
		data, err = manifest.ToUTF8(path, data)
	}
	if err != nil {
		return nil, err
	}
	if key == "" {
		return parseValues(path, data)
	}
	var found []map[string]any
	for _, document := range documents(string(data)) {
		values, err := parseValues(path, document)
		if err != nil {
			return nil, err
		}
		if part := manifest.Map(values, strings.Split(key, ".")...); part != nil {
			found = append(found, part)
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("%s must have one mapping under %s, but has %d", path, key, len(found))
	}
	return found[0], nil
}

func parseValues(path string, data []byte) (map[string]any, error) {
	values, err := loader.LoadValues(bytes.NewReader(data))
	if _, isOther := errors.AsType[*json.UnmarshalTypeError](err); isOther {
		return nil, fmt.Errorf("%s must be a mapping of values", path)
	}
	if err != nil {
		message := err.Error()
		return nil, manifest.SyntaxError(manifest.Position{File: path, Line: 1}, errors.New(message[max(0, strings.LastIndex(message, "yaml: ")):]))
	}
	if manifest.Map(values, "sops")["mac"] != nil {
		return nil, fmt.Errorf("%s is still encrypted with sops; decrypt it first (sops --decrypt)", path)
	}
	return values, nil
}

// documents splits text where Helm does, which is laxer than kubectl. Blank lines keep each document on its own lines.
func documents(text string) [][]byte {
	split := helmrelease.SplitManifests(text)
	keys := slices.Collect(maps.Keys(split))
	sort.Sort(helmrelease.BySplitManifestsOrder(keys))
	var found [][]byte
	offset := 0
	for _, key := range keys {
		offset += max(0, strings.Index(text[offset:], split[key]))
		found = append(found, []byte(strings.Repeat("\n", strings.Count(text[:offset], "\n"))+split[key]))
		offset = min(offset+len(split[key]), len(text))
	}
	return found
}

// Configured is a chart with its values, less the subcharts that those turn off.
type Configured struct {
	*Chart
	// Digest is of the chart and the values together.
	Digest string
	// CRDs are the objects of its crds/ folders.
	CRDs []*manifest.Object

	enabled *helm.Chart
	values  map[string]any
}

// Violation is a part of the values that a schema of the chart rejects.
type Violation struct {
	Path []string // of the subchart's values
	*jsonschema.ValidationError
}

// Configure merges the layers of values, later over earlier, and checks them against the chart's schemas.
func (c *Chart) Configure(layers []map[string]any) (*Configured, []Violation, error) {
	var merged map[string]any
	for _, layer := range layers {
		merged = loader.MergeMaps(merged, layer)
	}
	encoded, err := json.Marshal(merged)
	if err != nil {
		return nil, nil, err
	}
	configured := &Configured{Chart: c, Digest: download.Sum(append(encoded, c.Digest...)), enabled: clone(c.loaded), values: map[string]any{}}
	// Templates tell numbers apart by type, and Helm reads each as a float.
	if err := json.Unmarshal(encoded, &configured.values); err != nil {
		return nil, nil, err
	}
	if err := helmchart.ProcessDependencies(configured.enabled, configured.values); err != nil {
		return nil, nil, err
	}
	all, err := helmvalues.CoalesceValues(configured.enabled, configured.values)
	if err != nil {
		return nil, nil, err
	}
	for _, crd := range configured.enabled.CRDObjects() {
		if c.crds[crd.File] == nil {
			if c.crds[crd.File], err = parseAll(c.shown(crd.Filename), documents(string(crd.File.Data)), manifest.ChartCRD); err != nil {
				return nil, nil, err
			}
		}
		configured.CRDs = append(configured.CRDs, c.crds[crd.File]...)
	}
	return configured, c.validate(configured.enabled, all, nil), nil
}

// clone copies what Helm changes while it decides on subcharts.
func clone(c *helm.Chart) *helm.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata, metadata.Dependencies = &metadata, nil
	for _, dependency := range c.Metadata.Dependencies {
		metadata.Dependencies = append(metadata.Dependencies, new(*dependency))
	}
	subcharts := slices.Clone(c.Dependencies())
	slices.SortFunc(subcharts, func(a, b *helm.Chart) int { return strings.Compare(a.Name(), b.Name()) })
	for i, sub := range subcharts {
		subcharts[i] = clone(sub)
	}
	copied.SetDependencies(subcharts...)
	return &copied
}

// validate stands in for Helm's, which downloads past the cache and quotes values that may be secret.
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
		item := download.URL(address, nil, nil)
		item.Fixed = true
		return cache.Get(ctx, item)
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

type schemaLoader func(address string) ([]byte, error)

func (l schemaLoader) Load(address string) (any, error) {
	data, err := l(address)
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(data))
}
