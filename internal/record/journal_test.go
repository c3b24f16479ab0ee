package record

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func journalFixture(t *testing.T) *corev1.Secret {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	fixture, err := os.ReadFile("testdata/journal1.yml")
	if err == nil {
		err = yaml.Unmarshal(fixture, secret)
	}
	if err != nil {
		t.Fatal(err)
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
	return secret
}

func TestJournalFormat1OpensWhole(t *testing.T) {
	secret := journalFixture(t)
	key, journal, err := DecodeJournal(secret)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := key.Encode(journal); err != nil || !reflect.DeepEqual(again, secret.Data) {
		t.Errorf("it is written back as %s, %v", again, err)
	}
}

func TestAJournalThatCannotBeTrustedIsRefusedByName(t *testing.T) {
	replace := func(old, with string) func(*corev1.Secret) {
		return func(s *corev1.Secret) {
			s.Data[journalKey] = bytes.Replace(s.Data[journalKey], []byte(old), []byte(with), 1)
		}
	}
	for want, damage := range map[string]func(*corev1.Secret){
		"its checksum does not match": replace("false", "true"),
		"has format 2":                replace(`"format":1`, `"format":2`),
		"its content belongs to":      func(s *corev1.Secret) { s.Name += "0" },
	} {
		secret := journalFixture(t)
		damage(secret)
		if _, _, err := DecodeJournal(secret); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), secret.Name) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
