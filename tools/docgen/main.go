// Command docgen writes the JSON Schema of cluster.yml and the page of the built-in addons' options.
// Run it from the repository's root, with `make generate-docs`.
package main

import (
	"fmt"
	"os"

	"example.com/bootstrap/internal/definition"
	"example.com/bootstrap/internal/source"
)

const (
	schemaFile  = "configs/cluster.schema.json"
	optionsFile = "docs/addon-options.md"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "docgen:", err)
		os.Exit(1)
	}
}

func run() error {
	files, err := generate()
	if err != nil {
		return err
	}
	for name, data := range files {
		if err := os.WriteFile(name, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func generate() (map[string][]byte, error) {
	builtIn, err := builtInAddons()
	if err != nil {
		return nil, err
	}
	schema, err := clusterSchema(builtIn)
	return map[string][]byte{schemaFile: schema, optionsFile: optionsPage(builtIn)}, err
}

func builtInAddons() ([]*definition.Definition, error) {
	catalog, err := definition.NewCatalog(source.Files{}, nil)
	if err != nil {
		return nil, err
	}
	var all []*definition.Definition
	for _, name := range catalog.Names() {
		d, err := catalog.Definition(name)
		if err != nil {
			return nil, err
		}
		all = append(all, d)
	}
	return all, nil
}
