package templating

import (
	"context"
	"errors"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// version has a String method that only an addressable value has, as Helm's KubeVersion does.
type version struct{ Text string }

func (v *version) String() string { return "v" + v.Text }

// execute renders a template with sprig's functions, a `tpl`, and funcs.
func execute(text string, funcs template.FuncMap) (string, error) {
	data := map[string]any{"list": []any{"a", nil, 1.5}, "null": nil, "text": "<{{ .list }}>", "tpl": "key", "kube": &struct{ Version version }{version{"1"}}}
	set := template.New("").Funcs(sprig.TxtFuncMap()).Funcs(funcs)
	set.Funcs(template.FuncMap{"tpl": func(text string, _ any) (string, error) { return execute(text, funcs) }})
	if _, err := set.Parse(text); err != nil {
		return "", err
	}
	var out strings.Builder
	err := set.Execute(&out, data)
	return out.String(), err
}

func executeWatched(ctx context.Context, e *Execution, text string) (string, error) {
	var out string
	if err := e.Run(ctx, func() (err error) {
		out, err = execute(Instrument("a.yaml", text), e.Funcs())
		return err
	}); err != nil {
		return "", err
	}
	return out, nil
}

func TestInstrumentedTemplatePrintsTheSame(t *testing.T) {
	for _, text := range []string{
		"plain { text }",
		"a \n{{- range .list -}} \n b {{ . -}} c \n{{- else }} d {{ end -}} \n e",
		"{{ range .null }} a {{ else -}} b {{- end }}",
		"{{range $i, $v := .list}} a {{if eq $i 0}} b {{continue}}{{else if eq $i 1}} c {{else}}{{break}}{{end}} d {{end}}",
		"{{ range 2 }}{{ $.null }} {{ $.absent }} {{ $.kube.Version }} {{ $.list }} {{ 1.0 }} {{-1}} {{ '}' }}{{ end }}",
		"{{ $a := 0 }}{{ range 3 }}{{ $a = add $a 1 }}{{ $b:=1 }}{{ $a }}{{ end }}",
		"{{ range 2 }}{{ \"}} \\\" {{ end }}\" }}{{ `\\` }}{{ `{{ end }}\n` }}{{ end }}",
		"{{/* it's }} {{ end }} */}}{{ range 2 }} a {{- /* \" */ -}} b {{ end }}",
		"{{ range 2 }} a {{-\n if true\n-}} b {{-\tprint\n 1\n-}} c {{ end }}{{ end }}",
		`{{ define "a" -}} a {{ . }} {{- end }}{{ define "a" }} {{/* empty */}} {{ end }}{{ template "a" 1 }}`,
		`{{ block "a" 1 }} a {{ with . }}{{ . }}{{ else with 2 }}b{{ end }}{{ end }}`,
		`{{ tpl .text . }} {{ . | tpl (print "a ) " (tpl .text .)) | upper }} {{ (tpl (dict "a" .text).a .) }} {{ .tpl }} {{ "tpl a" }}`,
		`{{ if $a:=tpl "{{ 1 }}" . }}{{ $a }}{{ end }}{{ print (. | tpl .text) }}{{ .|tpl .text|upper }}`,
		`{{ until 3 }} {{ until -2 }} {{ untilStep 9 0 -4 }} {{ untilStep 0 9 0 }} {{ untilStep 0 9999999999 -1 }} {{ seq }} {{ seq 3 }} {{ seq 3 1 }} {{ seq 1 2 6 }}`,
		`{{ repeat 2 "a" }} {{ nindent 2 "a\nb" }} {{ replace "" "-" "ab" }} {{ printf "%3d %v" 1 .null }} {{ concat }} {{ quote .null 1 }} {{ len (randAlpha 3) }}`,
		`{{ len (until 1000000) }}`,
	} {
		want, err := execute(text, nil)
		if err != nil {
			t.Fatal(err)
		}
		e, instrumented := &Execution{}, Instrument("a.yaml", text)
		if got, err := executeWatched(t.Context(), e, text); got != want || err != nil || e.depth != 0 {
			t.Errorf("%s\ngot %q at depth %d with error %v, want %q", instrumented, got, e.depth, err, want)
		}
		if strings.Count(instrumented, "\n") != strings.Count(text, "\n") {
			t.Errorf("the lines have moved in %q", instrumented)
		}
	}
}

func TestTemplateThatGoesPastALimitIsRefusedInFewWords(t *testing.T) {
	const items, bytes = " makes more than the limit of 1000000 items", " makes more than the limit of 64 MiB"
	for text, want := range map[string]string{
		`{{ until 1000001 }}`:                                                  "until" + items,
		`{{ until -9999999999 }}`:                                              "until" + items,
		`{{ untilStep 0 -9999999999 -2 }}`:                                     "untilStep" + items,
		`{{ untilStep 9223372036854775800 9223372036854775807 5 }}`:            "untilStep" + items,
		`{{ seq 9999999999 }}`:                                                 "seq" + items,
		`{{ seq 9999999999 0 }}`:                                               "seq" + items,
		`{{ seq 0 2 9999999999 }}`:                                             "seq" + items,
		`{{ randAlphaNum 9999999999 }}`:                                        "randAlphaNum" + items,
		`{{ repeat 9999999999 "a" }}`:                                          "repeat" + bytes,
		`{{ indent 9999999999 "a" }}`:                                          "indent" + bytes,
		`{{ $a := repeat 99999 "a" }}{{ replace "a" $a $a }}`:                  "replace" + bytes,
		`{{ $a := "a" }}{{ range 99 }}{{ $a = printf "%s%s" $a $a }}{{ end }}`: "printf" + bytes,
		`{{ $a := list 1 }}{{ range 99 }}{{ $a = concat $a $a }}{{ end }}`:     "concat" + items,
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`:        `the template "a" includes itself: templates nest deeper than the limit of 1000`,
	} {
		if _, err := executeWatched(t.Context(), &Execution{}, text); err == nil || err.Error() != "a.yaml: "+want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestOutputOfLoopsIsLimited(t *testing.T) {
	for _, body := range []string{"text", "{{ `text` }}", "{{ if true }}text{{ continue }}{{ end }}", `{{ template "a" "text" }}`} {
		// Most of the limit counts as spent, which saves the test the memory.
		e := &Execution{printed: maxPrinted - 1000}
		_, err := executeWatched(t.Context(), e, `{{ define "a" }}{{ . }}{{ end }}{{ range 1000 }}`+body+"{{ end }}")
		if err == nil || err.Error() != "a.yaml: the templates print more than the limit of 256 MiB" {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestAbandonedLoopEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	e, ended := &Execution{}, make(chan struct{})
	err := e.Run(ctx, func() error {
		defer close(ended)
		_, err := execute(Instrument("a.yaml", "{{ range 999999999999999 }}{{ end }}"), e.Funcs())
		return err
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-ended
}
