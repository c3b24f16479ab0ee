package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"example.com/bootstrap/internal/download"
	"example.com/bootstrap/internal/manifest"
	"example.com/bootstrap/internal/source"
)

// ReadValues reads a values file, at a path or a URL, as Helm does. Given a dotted key, it returns the mapping under
// that key, which exactly one document of the file must have.
func ReadValues(ctx context.Context, files source.Files, cache *download.Cache, path, key string) (_ map[string]any, err error) {
	var data []byte
	if download.IsURL(path) {
		data, err = cache.Fetch(ctx, cache.File(path, ""))
		if path = download.Redact(path); err == nil && cache.Pins == nil {
			cache.Warn(fmt.Sprintf("the values at %s can change between runs; to pin them, keep a copy beside cluster.yml", path))
		}
	} else {
		data, err = files.Until(ctx).ReadStored(path)
	}
	if err != nil {
		return nil, err
	}
	file, err := files.Until(ctx).Decrypt(path, data)
	if err != nil {
		return nil, err
	}
	if data, err = manifest.ToUTF8(path, file.Data); err != nil {
		return nil, err
	}
	if key == "" {
		return parseValues(path, data)
	}
	parts, err := documents(path, string(data))
	if err != nil {
		return nil, err
	}
	var found []map[string]any
	for _, d := range parts {
		// Blank lines keep the line numbers of errors those of the whole file.
		values, err := parseValues(path, append(bytes.Repeat([]byte("\n"), d.start.Line-1), d.text...))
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

// parseValues parses values as Helm does, and adds the file and line to an error.
func parseValues(path string, data []byte) (map[string]any, error) {
	if err := manifest.CheckAliases(path, data); err != nil {
		return nil, err
	}
	values, err := loader.LoadValues(bytes.NewReader(data))
	if _, isOther := errors.AsType[*json.UnmarshalTypeError](err); isOther {
		return nil, fmt.Errorf("%s must be a mapping of values", path)
	}
	if err != nil {
		message := err.Error()
		return nil, manifest.SyntaxError(manifest.Position{File: path, Line: 1}, errors.New(message[max(0, strings.LastIndex(message, "yaml: ")):]))
	}
	if manifest.Map(values, "sops")["mac"] != nil {
		return nil, fmt.Errorf("%s is still encrypted with sops, but its MAC is damaged; restore the file as sops wrote it", path)
	}
	return values, nil
}

// mayNotBeString matches the unquoted keys that YAML 1.1 may read as a boolean or a number.
var mayNotBeString = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|[-+.\d][-+.\w]*)$`).MatchString

// PlainKey returns what Helm makes of a key that is written without quotes, in the mapping at path of the values.
// The key stays as written if the chart's own values have it in that spelling, as nothing else can be meant.
func (c *Chart) PlainKey(path []string, written string) string {
	if mayNotBeString(written) && !hasDefault(c.loaded, path, written) {
		values, _ := loader.LoadValues(strings.NewReader(written + ": 0")) // A key that Helm refuses stays as written.
		for key := range values {
			return key
		}
	}
	return written
}

// hasDefault reports whether the values of a chart or its subcharts have key in the mapping at path.
func hasDefault(c *helm.Chart, path []string, key string) bool {
	if _, found := manifest.Map(c.Values, path...)[key]; found || len(path) == 0 {
		return found
	}
	name := path[0]
	for _, dependency := range c.Metadata.Dependencies {
		if dependency.Alias == path[0] {
			name = dependency.Name
		}
	}
	return slices.ContainsFunc(c.Dependencies(), func(sub *helm.Chart) bool { return sub.Name() == name && hasDefault(sub, path[1:], key) })
}
