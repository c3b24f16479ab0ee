package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestGuaranteesNameTestsThatExist(t *testing.T) {
	root := os.DirFS("../..")
	var tests strings.Builder
	err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(root, path)
		tests.Write(source)
		return err
	})
	page, readErr := fs.ReadFile(root, "docs/guarantees.md")
	names := regexp.MustCompile(`\bTest[A-Z]\w+`).FindAllString(string(page), -1)
	if err != nil || readErr != nil || len(names) == 0 {
		t.Fatalf("found %d names: %v, %v", len(names), err, readErr)
	}
	for _, name := range names {
		if !strings.Contains(tests.String(), "\nfunc "+name+"(") {
			t.Errorf("docs/guarantees.md names %s, which doesn't exist", name)
		}
	}
}
