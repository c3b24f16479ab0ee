package addon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"example.com/bootstrap/internal/manifest"
)

// ClusterInfo are what templates may know about the cluster.
type ClusterInfo struct {
	Version  string
	PodCIDRs []string
}

// templateData is the dot of every template.
type templateData struct {
	Name, Namespace, Version string
	Options                  map[string]any
	Cluster                  ClusterInfo
}

const maxIncludeDepth = 100

func newTemplateSet() *template.Template {
	set := template.New("").Option("missingkey=error")
	functions := sprig.TxtFuncMap()
	// What an addon renders follows from cluster.yml and the cluster alone.
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(functions, name)
	}
	depth := 0
	functions["include"] = func(name string, data any) (string, error) {
		defer func() { depth-- }()
		if depth++; depth > maxIncludeDepth {
			return "", errors.New("includes itself")
		}
		var out strings.Builder
		err := set.ExecuteTemplate(&out, name, data)
		return out.String(), err
	}
	functions["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	functions["toJson"] = toJSON
	functions["required"] = func(message string, value any) (any, error) {
		if value == nil || value == "" {
			return nil, errors.New(message)
		}
		return value, nil
	}
	return set.Funcs(functions)
}

// unfitForYAML is what JSON leaves raw, but YAML refuses or takes for a line end.
var unfitForYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

func toJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return unfitForYAML.ReplaceAllStringFunc(string(text), func(raw string) string { return fmt.Sprintf(`\u%04x`, []rune(raw)[0]) }), err
}

func execute(set *template.Template, name string, data templateData) ([]byte, error) {
	var out bytes.Buffer
	if err := set.ExecuteTemplate(&out, name, data); err != nil {
		return nil, templateError(name, err)
	}
	if before, _, found := bytes.Cut(out.Bytes(), []byte("<no value>")); found {
		at := manifest.Position{File: name + " (rendered)", Line: 1 + bytes.Count(before, []byte("\n"))}
		return nil, at.Errorf("the template prints an option that has no value; set the option, or give it a default")
	}
	return out.Bytes(), nil
}

var (
	templatePosition = regexp.MustCompile(`(?s)^template: (.+?):(\d+)(?::\d+)?: (?:executing ".*?" )?(.*)`)
	deliberateError  = regexp.MustCompile(`(?s).*error calling (?:fail|required): `)
)

func templateError(name string, err error) error {
	match := templatePosition.FindStringSubmatch(err.Error())
	if match == nil {
		return manifest.Position{File: name}.Errorf("%v", err)
	}
	line, _ := strconv.Atoi(match[2])
	return manifest.Position{File: match[1], Line: line}.Errorf("%s", deliberateError.ReplaceAllString(match[3], ""))
}
