package yamltree

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/bootstrap/internal/manifest"
)

// settings has one field for each kind of field reader.
type settings struct {
	text, name string
	enabled    bool
	timeout    time.Duration
	needs      []Word
}

func (s *settings) fields(r *Reader) Fields {
	return Fields{
		"text": r.TextTo(&s.text), "name": r.NameTo(&s.name), "enabled": r.BoolTo(&s.enabled),
		"timeout": r.DurationTo(&s.timeout), "needs": r.WordsTo(&s.needs),
	}
}

func word(text string, line int) Word {
	return Word{Text: text, Position: manifest.Position{File: "f.yml", Line: line}}
}

func TestMappingStoresEachField(t *testing.T) {
	defaults := settings{text: "t", name: "n", enabled: true, timeout: time.Minute}
	longestName := strings.Repeat("a", 63)
	for name, c := range map[string]struct {
		text        string
		start, want settings
	}{
		"an empty file keeps the defaults": {"", defaults, defaults},
		"null values keep the defaults":    {"text:\nname: ~\nenabled: null\ntimeout:\nneeds:", defaults, defaults},
		"an empty name keeps the default":  {`name: ""`, defaults, defaults},
		"empty text replaces the default":  {`text: ""`, settings{text: "t"}, settings{}},
		"text stays as it is written":      {text: "text: 1.10", want: settings{text: "1.10"}},
		"a quoted null is text":            {text: `text: "null"`, want: settings{text: "null"}},
		"the longest name":                 {text: "name: " + longestName, want: settings{name: longestName}},
		"false replaces true":              {"enabled: off", settings{enabled: true}, settings{}},
		"a duration":                       {text: "timeout: 1m30s", want: settings{timeout: 90 * time.Second}},
		"each word has its line":           {text: "needs:\n- a\n\n- b", want: settings{needs: []Word{word("a", 2), word("b", 4)}}},
		"one word counts as a list":        {text: "needs: a", want: settings{needs: []Word{word("a", 1)}}},
	} {
		t.Run(name, func(t *testing.T) {
			r, root := parse(c.text)
			got := c.start
			r.Mapping("the file", root, got.fields(r))
			if !reflect.DeepEqual(got, c.want) || r.Err() != nil {
				t.Errorf("got %+v and %v, want %+v", got, r.Err(), c.want)
			}
		})
	}
}

func TestMappingReportsEachProblemOnItsLine(t *testing.T) {
	const badName, badDuration = " must be at most 63 lowercase letters, digits and inner hyphens", "timeout must be a positive duration with a unit, such as 90s or 10m"
	longName := strings.Repeat("a", 64)
	for text, want := range map[string]string{
		"\n- a":                  "f.yml:2: the file must be a mapping of keys to values",
		"text: a\ntimout: 1s":    `f.yml:2: unknown key "timout" in the file; did you mean "timeout"?`,
		"zzz:":                   `f.yml:1: unknown key "zzz" in the file; choose from enabled, name, needs, text, timeout`,
		"text:\n  - a":           "f.yml:2: text must be a single value",
		"name: {a: b}":           "f.yml:1: name must be a single value",
		"name: Web":              `f.yml:1: name "Web"` + badName,
		"name: a.b":              `f.yml:1: name "a.b"` + badName,
		"name: a-":               `f.yml:1: name "a-"` + badName,
		"name: " + longName:      `f.yml:1: name "` + longName + `"` + badName,
		"enabled: 1":             "f.yml:1: enabled must be true or false",
		"enabled: [true]":        "f.yml:1: enabled must be true or false",
		"timeout: 10":            "f.yml:1: " + badDuration,
		"timeout: 0s":            "f.yml:1: " + badDuration,
		"timeout: -1m":           "f.yml:1: " + badDuration,
		"needs:\n- a\n- ''":      "f.yml:3: an entry of needs is empty",
		"needs:\n- ~\n- [a]":     "f.yml:2: an entry of needs must be a single value\nf.yml:3: an entry of needs must be a single value",
		"enabled: 1\ntimeout: 1": "f.yml:1: enabled must be true or false\nf.yml:2: " + badDuration,
	} {
		r, root := parse(text)
		r.Mapping("the file", root, new(settings).fields(r))
		if got := problems(r); got != want {
			t.Errorf("%q gave\n%s\nwant\n%s", text, got, want)
		}
	}
}

func TestOpenMappingReturnsTheOtherKeys(t *testing.T) {
	for text, want := range map[string]string{
		"name: a\nreplicas: 2\ntext:\nextra:": `{"extra":null,"replicas":2}`,
		"name: a":                             "{}",
		"":                                    "{}",
	} {
		r, root := parse(text)
		rest := r.OpenMapping("the file", root, new(settings).fields(r))
		if got := asJSON(t, r, rest); got != want || r.Err() != nil {
			t.Errorf("%q left %s and %v, want %s", text, got, r.Err(), want)
		}
	}
}

func TestBoolAcceptsThreeSpellingsInAnyCase(t *testing.T) {
	for _, c := range []struct {
		texts             []string
		wantValue, wantOK bool
	}{
		{[]string{"true", "Yes", "ON", `"true"`}, true, true},
		{[]string{"False", "no", "off", "'no'"}, false, true},
		{[]string{"1", "0", "y", "n", "~", `""`, "{}"}, false, false},
	} {
		for _, text := range c.texts {
			_, node := parse(text)
			if value, ok := Bool(node); value != c.wantValue || ok != c.wantOK {
				t.Errorf("Bool(%s) = %t, %t, want %t, %t", text, value, ok, c.wantValue, c.wantOK)
			}
		}
	}
}

func TestValueMeansWhatItWouldInAManifest(t *testing.T) {
	for text, want := range map[string]any{
		"web":              "web",
		"yes":              true,
		"'yes'":            "yes",
		"~":                nil,
		"3":                int64(3),
		`"3"`:              "3",
		"!!str 3":          "3",
		"0644":             int64(420),
		"1.0":              int64(1),
		"1.5":              1.5,
		"9007199254740993": int64(9007199254740993),
		"2001-01-01":       "2001-01-01",
		"|\n  a: b\n":      "a: b\n",
		"[]":               []any{},
		"{}":               map[string]any{},
		"{80: [off]}":      map[string]any{"80": []any{false}},
	} {
		r, node := parse(text)
		if got := r.Value(node); !reflect.DeepEqual(got, want) || r.Err() != nil {
			t.Errorf("%q gave %#v and %v, want %#v", text, got, r.Err(), want)
		}
		if inFile, err := manifest.DecodeYAML([]byte(text)); !reflect.DeepEqual(inFile, want) {
			t.Errorf("%q in a manifest gave %#v and %v, want %#v", text, inFile, err, want)
		}
	}
}

func TestValueReportsWhatJSONCannotHold(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: .inf": "f.yml:2: this value has no JSON form; put it in quotes",
		"- 1\n- .nan":   "f.yml:2: this value has no JSON form; put it in quotes",
		"a: 1\n[b]: 2":  "f.yml:2: a key must be a single value",
	} {
		r, node := parse(text)
		if r.Value(node); problems(r) != want {
			t.Errorf("%q gave %q, want %q", text, problems(r), want)
		}
	}
}
