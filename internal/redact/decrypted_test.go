package redact

import (
	"testing"

	"example.com/bootstrap/internal/event"
)

func knowingDecrypted() *Redactor {
	r := &Redactor{}
	for key, value := range map[string]string{"pin": "731", "user": "admin", "replicaCount": "3", "debug": "true", "zone": "web", "token": "hunter2"} {
		r.LearnDecrypted(key, value)
	}
	r.LearnNames("web")
	return r
}

func TestDecryptedValuesAreHiddenWhereTheyStandInADiff(t *testing.T) {
	r := knowingDecrypted()
	const both = `"(hidden)" -> "(hidden)"`
	for _, c := range []struct{ path, from, to, want string }{
		{"data.code", `"730"`, `"731"`, both},
		{"spec.port", `730`, `731`, both},
		{"data.login", `"root"`, `"admin"`, both},
		{"data.old", `12`, `"hunter2"`, both},
		{"spec.replicas", `2`, `3`, both},
		{"spec.replicas", `3`, `4`, `"(hidden)" -> 4`},
		{"spec.debug", `false`, `true`, both},
		{"spec.env[name=APP_DEBUG].value", `"false"`, `"true"`, both},
		{"data.zone", `"db"`, `"web"`, both},
		{"spec.env", `[{"name":"A","value":"1"},{"name":"DEBUG","value":"no"}]`, `[{"name":"DEBUG","value":"true"}]`,
			`[{"name":"A","value":"1"},{"name":"DEBUG","value":"(hidden)"}] -> [{"name":"DEBUG","value":"(hidden)"}]`},
		{"spec.args", `["-v","forgotten"]`, `["-v","-q","hunter2"]`, `["-v","(hidden)"] -> ["-v","-q","(hidden)"]`},
		{"data.file", `"debug: false\nretries: 2\n"`, `"debug: true\nretries: 3\n"`, `"debug: (hidden)\nretries: 2\n" -> "debug: (hidden)\nretries: 3\n"`},
		{"data.url", `"db://u:730@h"`, `"db://u:731@h"`, `"db://u:(hidden)@h" -> "db://u:(hidden)@h"`},
		{"spec.failureThreshold", `2`, `3`, `2 -> 3`},
		{"spec.hostNetwork", `false`, `true`, `false -> true`},
		{"spec.serviceName", `"db"`, `"web"`, `"db" -> "web"`},
		{"spec.image", `"app:1.730.0"`, `"app:1.731.0"`, `"app:1.730.0" -> "app:1.731.0"`},
	} {
		got := r.fieldChange(event.FieldChange{Path: c.path, From: []byte(c.from), To: []byte(c.to)})
		if got := string(got.From) + " -> " + string(got.To); got != c.want {
			t.Errorf("%s: got %s, want %s", c.path, got, c.want)
		}
	}
}

func TestShortDecryptedValuesLeaveMessagesReadable(t *testing.T) {
	r := knowingDecrypted()
	for text, want := range map[string]string{
		"1 of 3 ready after 731 ms, true to admin of web": "",
		"attempt: 3, ready=true":                          "",
		"bad: pin=731, user: admin.":                      "bad: pin=(hidden), user: (hidden).",
		`{\"debug\":true}`:                                `{\"debug\":(hidden)}`,
		"Invalid value: 3: must be even":                  "Invalid value: (hidden): must be even",
		`cannot parse "731"`:                              `cannot parse "(hidden)"`,
	} {
		if want == "" {
			want = text
		}
		if got := r.Text(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
