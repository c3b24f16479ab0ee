package redact

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/manifest"
)

func knowing(values ...string) *Redactor {
	r := &Redactor{}
	r.Learn(values...)
	return r
}

func decode(t *testing.T, text string) map[string]any {
	t.Helper()
	value, err := manifest.DecodeYAML([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value.(map[string]any)
}

// expect takes a text with each part to hide between « and ».
func expect(t *testing.T, r *Redactor, marked string) {
	t.Helper()
	var text, want string
	for i, part := range strings.Split(strings.ReplaceAll(marked, "»", "«"), "«") {
		if text += part; i%2 == 1 {
			part = Hidden
		}
		want += part
	}
	if got := r.Text(text); got != want {
		t.Errorf("%.200q\n got %.200q\nwant %.200q", text, got, want)
	}
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestEveryFormOfAValueIsHidden(t *testing.T) {
	inGo := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	for _, value := range []string{"hunter2", "sesame", `p"a\s<s>&w/'ö+r d%41?`, "tab\tand😀", "two lines\nof a secret", "\xff\x00\xfebinary", strings.Repeat("long-1", 2000)} {
		forms := []string{
			value, inGo(strconv.Quote(value)), inGo(strconv.QuoteToASCII(value)), inGo(strconv.Quote(inGo(strconv.Quote(value)))),
			url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value), strings.ReplaceAll(value, "'", "''"),
			inBase64(value), inBase64(value + "\n"), inBase64(":" + value), inBase64("u:" + value + "@"), inBase64("us:" + value), "x" + inBase64(value),
			base64.RawURLEncoding.EncodeToString([]byte(value)), url.QueryEscape(inBase64(value)), inBase64(inBase64(value)),
			hex.EncodeToString([]byte(value)), fmt.Sprintf("%d", []byte(value)), strings.TrimPrefix(fmt.Sprintf("%#v", []byte(value)), "[]byte"),
		}
		if !strings.HasPrefix(value, "\xff") {
			forms = append(forms, inJSON(value), inJSON(inJSON(value)), inBase64(`{"a":"`+inJSON(value)+`"}`), strings.ReplaceAll(inJSON(value), "/", `\/`),
				strings.ReplaceAll(inJSON(value), "😀", `\ud83d\ude00`))
		}
		for _, form := range forms {
			expect(t, knowing(value), `denied: "«`+form+`»" is 100% weak`)
		}
	}
}

func TestWhatIsHiddenAndWhatStays(t *testing.T) {
	const file = "-----BEGIN KEY-----\nMIIEvQIBADANBgkq\n-----END KEY-----\n[general]\nroute:\n  receiver: default\n  group_wait: 30s\n  level: verbose\n" +
		"  api_url: https://hooks.example.com/T0/B1\n  smtp_auth_password: \"swordfish\"\n  to: ops@example.com\nserver {\n}\n"
	for _, c := range []struct {
		name          string
		values, names []string
		text          string
	}{
		{"short and commonplace values", []string{"a", "den", "true", "admin", "5432", "hidden"}, nil, "denied: cluster-admin is true on 5432 (hidden)"},
		{"a word, only where it stands alone", []string{"read", "1234"}, nil, "already «read» 512345 «1234»"},
		{"any other value, anywhere", []string{"hunter2"}, nil, "my«hunter2»s"},
		{"without its line end", []string{"hunter2\n"}, nil, "«hunter2» is weak"},
		{"values that overlap", []string{"abc123xyz", "xyz789abc", "c123x"}, nil, "(«abc123xyz789abc»)"},
		{"a value that is cut short", []string{"correct-horse-battery"}, nil, "got «correct-hors»... and corr..."},
		{"a name", []string{"shop-db"}, []string{"shop-db"}, "Secret web/shop-db: shop-db"},
		{"a part of a name", []string{"shop"}, []string{"my-shop-db"}, "web/my-shop-db. Pod my-shop-db-5d4f: «shop», my-«shop»"},
		{"beside a name", []string{"hunter2"}, []string{"db"}, "db-«hunter2»"},
		{"a whole file", []string{file}, nil, "«" + strings.TrimSpace(file) + "»"},
		{"the lines of a file", []string{file}, nil, "«MIIEvQIBADANBgkq» «to: ops@example.com» «https://hooks.example.com/T0/B1» «swordfish»"},
		{"a file's structure and settings", []string{file}, nil, "-----BEGIN KEY-----\n[general]\nroute:\n  receiver: default\n  group_wait: 30s\n  level: verbose\nserver {\n}"},
		{"the password in a URL", []string{"postgres://shop:p%40ss-1@db:5432/orders"}, nil, "shop db orders «p@ss-1»"},
		{"a credential in JSON", []string{`{"auths":{"r.example.com":{"username":"robot","password":"a\"b-123"}}}`}, nil, `r.example.com robot «a"b-123»`},
		{"a credential in a connection string", []string{"Server=db;Password=hunter2;"}, nil, "Server «hunter2»"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := knowing(c.values...)
			r.LearnNames(c.names...)
			expect(t, r, c.text)
		})
	}
}

func TestLearnObject(t *testing.T) {
	for fields, text := range map[string]string{
		"kind: Secret, stringData: {a: hunter2}":                  "«hunter2»",
		"kind: Secret, data: {a: aHVudGVyMg==}":                   "«hunter2» «aHVudGVyMg==»",
		"kind: Secret, data: {a: not-base64, b: hunter22}":        "«not-base64» «hunter22»",
		"kind: Secret, stringData: {a: 31337007, b: [hunter2]}":   "«31337007» «3.1337007e+07» [«hunter2»]",
		"kind: Secret, stringData: hunter2":                       "«hunter2»",
		"kind: Secret, stringData: {a: own-name, b: own-space}":   "own-space/own-name",
		"kind: Secret, stringData: {tls.key: x, which: tls.key}":  "tls.key",
		"kind: ConfigMap, data: {password: hunter2}":              "hunter2",
		"kind: SealedSecret, stringData: {password: not-hidden2}": "not-hidden2",
	} {
		r := &Redactor{}
		r.LearnObject(decode(t, "{apiVersion: v1, metadata: {name: own-name, namespace: own-space}, "+fields+"}"))
		expect(t, r, text)
	}
}

func TestLearnSettings(t *testing.T) {
	for settings, text := range map[string]string{
		"{adminPassword: aaa-111, db: {PASS: bbb-222}, api_key: ccc-333, clientSecret: ddd-444, tokens: [eee-555]}":  "«aaa-111» «bbb-222» «ccc-333» «ddd-444» «eee-555»",
		"{secretKey: aaa-111, password: {value: bbb-222}, secrets: {stripe: ccc-333, name: ddd-444}, pin: 8642}":     "«aaa-111» «bbb-222» «ccc-333» ddd-444 «8642»",
		"{existingSecret: aaa-111, secretName: bbb-222, passwordKey: ccc-333, tokenFile: ddd-444, bypass: eee-555}":  "aaa-111 bbb-222 ccc-333 ddd-444 eee-555",
		"{imagePullSecrets: [aaa-111], existingSecretKey: bbb-222, sealed-secrets: {tag: ccc-333}}":                  "aaa-111 bbb-222 ccc-333",
		"{env: [{name: DB_PASSWORD, value: aaa-111}, {name: MODE, value: bbb-222}]}":                                 "«aaa-111» bbb-222",
		"{args: [--tls-private-key=/certs/tls.key], token: /run/token}":                                              "/certs/tls.key /run/token",
		"{patch: [{op: add, path: /data/password, value: aaa-111}]}":                                                 "«aaa-111»",
		`{a: "https://jane:aaa-111@h/x", b: "https://bbb-222@h", c: "oci://jane:ccc/333@h/x"}`:                       "jane «aaa-111» «bbb-222» «ccc/333»",
		`{a: "https://h/x?ref=aaa-111&private_token=bbb-222&sig=c%2Bc-333", b: "oci://h:5000/ddd-444@sha256:1"}`:     "aaa-111 «bbb-222» «c+c-333» 5000/ddd-444",
		`{a: "https://h:8443/x?token=aaa-111", args: ["--db-password=bbb-222"], b: "Authorization: Bearer ccc-333"}`: "«aaa-111» «bbb-222» «ccc-333»",
		"{objects: [{apiVersion: v1, kind: Secret, data: {a: aHVudGVyMg==}}]}":                                       "«hunter2»",
	} {
		r := &Redactor{}
		r.LearnSettings(decode(t, settings))
		expect(t, r, text)
	}
}

func TestASettingThatOnlyNamesASecretStaysReadable(t *testing.T) {
	r := &Redactor{}
	r.LearnSettings(decode(t, "{tlsSecret: web-cert, dbSecret: db-login, jwtSecret: sign-here}"))
	r.LearnObject(decode(t, "{kind: Pod, spec: {volumes: [{secret: {secretName: web-cert}}], envFrom: [{secretRef: {name: db-login}}]}}"))
	expect(t, r, `secrets "web-cert" and "db-login" not found, «sign-here»`)
}

func TestAVariableIsSecretByItsNameOrOnceASecretContainsIt(t *testing.T) {
	r := &Redactor{}
	for name, value := range map[string]string{"DB_PW": "aaa-111", "STRIPE_KEY": "bbb-222", "A": "c c/333", "B": "ddd-444", "REGION": "eee-555"} {
		r.LearnVariable(name, value)
	}
	expect(t, r, "«aaa-111» «bbb-222» c c/333 ddd-444 eee-555")
	r.Learn("https://example.com/c%20c%2F333", "Basic "+inBase64("jane:ddd-444"))
	expect(t, r, "«aaa-111» «bbb-222» «c c/333» «ddd-444» eee-555")
}

// manySecrets stands for Secrets that each have a password with a shared prefix, a URL and a key of 26 lines.
func manySecrets(count int) []string {
	var values []string
	for i := range count {
		key := "-----BEGIN KEY-----\n"
		for line := range 26 {
			sum := sha512.Sum384(fmt.Append(nil, i, line))
			key += inBase64(string(sum[:])) + "\n"
		}
		values = append(values, fmt.Sprint("password-", i), fmt.Sprintf("postgres://app:pw-%d-x@db/app", i), key+"-----END KEY-----\n")
	}
	return values
}

func BenchmarkFirstTextAfter5000Secrets(b *testing.B) {
	values := manySecrets(5000)
	b.ReportAllocs()
	for b.Loop() {
		r := &Redactor{}
		r.LearnVariable("DOMAIN", "example.com")
		r.Learn(values...)
		r.Text("a first message")
	}
}

func BenchmarkEvent(b *testing.B) {
	for _, count := range []int{1, 5000} {
		b.Run(fmt.Sprint(count, " Secrets"), func(b *testing.B) {
			emit := knowing(manySecrets(count)...).Sink(func(event.Event) {})
			e := event.Event{Message: "PATCH /api/v1/namespaces/web/secrets/password-store?fieldManager=bootstrap%2Fdefault&force=true: 200 OK in 3ms"}
			emit(e)
			b.ReportAllocs()
			for b.Loop() {
				emit(e)
			}
		})
	}
}
