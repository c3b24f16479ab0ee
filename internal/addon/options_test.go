package addon

import (
	"strings"
	"testing"

	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/source"
)

// defined is a project with one addon, app, that has a definition.
func defined(entry, definition string) tree {
	return tree{
		"cluster.yml":                 "addon_paths: [addons]\naddons:\n  app: {" + entry + "}",
		"addons/app/addon.yml":        definition,
		"addons/app/resources/a.yaml": configMap("a"),
	}
}

func TestOptionsAreTypedDefaultedAndValidatedByTheirSchema(t *testing.T) {
	for name, c := range map[string]struct{ properties, given, want string }{
		"a default fills in":           {"a: {default: 2}", "", `{"a":2}`},
		"null takes the default":       {"a: {default: 2}", "a: null", `{"a":2}`},
		"false beats a default":        {"a: {default: true}", "a: false", `{"a":false}`},
		"an unset option is null":      {"a: {type: string}", "", `{"a":null}`},
		"text keeps its digits":        {"a: {type: string}", "a: 1.10", `{"a":"1.10"}`},
		"a quoted integer is a number": {"a: {type: integer}", "a: '7'", `{"a":7}`},
		"a quoted boolean is one":      {"a: {type: boolean}", "a: 'true'", `{"a":true}`},
		"a nested default":             {"a: {properties: {b: {default: 1}, c: {}}}", "", `{"a":{"b":1,"c":null}}`},
		"none beside a required key":   {"a: {required: [c], properties: {b: {default: 1}, c: {}}}", "", `{"a":null}`},
		"a default in a list's items":  {"a: {items: {properties: {b: {default: 1}}}}", "a: [{}, {b: 2}]", `{"a":[{"b":1},{"b":2}]}`},
		"a default through a $ref":     {"a: {default: 1}, b: {$ref: '#/properties/a'}", "", `{"a":1,"b":1}`},
		"an open mapping gets no null": {"a: {properties: {b: {}}, additionalProperties: {type: string}}", "a: {c: 1}", `{"a":{"c":"1"}}`},

		"an unknown option":      {"replicas: {}", "replcas: 1", `error: did you mean "replicas"`},
		"an unknown nested key":  {"a: {properties: {b: {}}}", "a: {other: 1}", `error: "other"`},
		"a wrong type":           {"a: {type: integer}", "a: many", "error: cluster.yml:3: app.a: must be of type integer, found string"},
		"a value outside a list": {"a: {enum: [x, z]}", "a: w", "error: app.a: must be one of x, z"},
		"a wrong item":           {"a: {items: {pattern: '^x'}}", "a: [x,\n    w]", "error: cluster.yml:4: app.a.1: must match ^x"},
		"a wrong key":            {"a: {propertyNames: {pattern: '^x'}}", "a: {w: 1}", `error: the key "w" must match ^x`},
		"a wrong format":         {"a: {format: ipv4}", "a: host", "error: app.a: must be a valid ipv4"},
	} {
		t.Run(name, func(t *testing.T) {
			defined(c.given, "message: '{{ toJson .Options }}'\noptions: {properties: {"+c.properties+"}}").expect(t, messageOf, c.want)
		})
	}
}

func TestRejectedOptionIsNotQuoted(t *testing.T) {
	for _, schema := range []string{"{pattern: '^x'}", "{enum: [x]}", "{format: ipv4}", "{type: integer}"} {
		if _, err := defined("a: hunter2", "options: {properties: {a: "+schema+"}}").render(t); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", schema, err)
		}
	}
}

func TestFaultyDefinitionIsRefused(t *testing.T) {
	for definition, want := range map[string]string{
		"options: {replicas: {type: integer}}":     "addons/app/addon.yml:1: options is a JSON Schema: declare \"replicas\" under `properties`",
		"options: {propertis: {}}":                 `did you mean "properties"`,
		"options: {properties: {a: {type: text}}}": "options.properties.a.type: must be one of",
		"options: {properties: {timeout: {}}}":     `an option can't be named "timeout"`,
		"options: {$ref: 'other.json'}":            "addons/app/addon.yml:1: options: ",
		"object_options: [issuers]":                `object_options names "issuers", which is not an option`,
	} {
		defined("", definition).expect(t, names, "error: "+want)
	}
}

func TestSchemaThatIncludesItselfLoads(t *testing.T) {
	defined("", "message: '{{ .Options.next.next.a }}'\noptions: {properties: {a: {default: 1}, next: {$ref: '#'}}}").expect(t, messageOf, "1")
}

func TestObjectOptionsBecomeObjects(t *testing.T) {
	defined("extra: [{apiVersion: v1, kind: Secret, metadata: {name: b}}]", "object_options: [extra]\noptions: {properties: {extra: {type: array}}}").expect(t, names, "a b")
}

func TestOptionsAreListedFlatAndSorted(t *testing.T) {
	project := defined("", "options: {properties: {mode: {enum: [x, z], default: x}, image: {properties: {tag: {type: string, description: ' Its tag. '}}}}}")
	catalog, err := definition.NewCatalog(source.Files{FS: project.fs()}, project.config(t))
	if err != nil {
		t.Fatal(err)
	}
	definition, err := catalog.Definition("app")
	if err != nil {
		t.Fatal(err)
	}
	want := `[{"name":"image.tag","type":"string","description":"Its tag."},{"name":"mode","type":"x|z","default":"x"}]`
	if got := asJSON(definition.Options()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
