package cli

import (
	"os"
	"testing"
)

func TestAConfigOfTheFirstReleaseMeansWhatItMeant(t *testing.T) {
	t.Chdir("testdata/released")
	for name, value := range map[string]string{"N": "3", "YAML": "a: b", "LIST": "[1, 2]", "AGAIN": "${N}", "FILE": "${file:cluster.yml}", "file": "", "UNSET": ""} {
		t.Setenv(name, value)
	}
	want, err := os.ReadFile("rendered.yml")
	if err != nil {
		t.Fatal(err)
	}
	if got := expect(t, "render", 0); got != string(want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
