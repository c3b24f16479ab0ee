package bootstrap_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"example.com/bootstrap"
)

var updateAPI = flag.Bool("update-api", false, "add new exported names to testdata/api.txt")

// Every line of testdata/api.txt is promised for good. So none may go or change, and a new one is added on purpose.
func TestPublicAPIKeepsItsPromises(t *testing.T) {
	const file = "testdata/api.txt"
	data, err := os.ReadFile(file)
	must(t, err)
	promised, exported := sets.New(strings.Split(strings.TrimSpace(string(data)), "\n")...), sets.New(declarations(t)...)
	for _, result := range []any{bootstrap.Summary{}, bootstrap.Plan{}, bootstrap.Status{}, bootstrap.Event{}, bootstrap.Deletion{},
		bootstrap.History{}, bootstrap.Inventory{}, bootstrap.Manifests{}, bootstrap.FleetOptions{}, bootstrap.ClusterResult[struct{}]{}, bootstrap.InputError{}, bootstrap.RunError{}} {
		addMembers(exported, reflect.TypeOf(result))
	}
	if *updateAPI {
		promised = promised.Union(exported)
		must(t, os.WriteFile(file, []byte(strings.Join(sets.List(promised), "\n")+"\n"), 0o644))
	}
	for _, line := range sets.List(promised.Difference(exported)) {
		t.Errorf("a promised name is gone or has changed: %s", line)
	}
	for _, line := range sets.List(exported.Difference(promised)) {
		t.Errorf("a new name is exported; to promise it, run the test with -update-api: %s", line)
	}
}

// declarations words the package's exported functions, methods, types, constants and variables.
func declarations(t *testing.T) (lines []string) {
	names, err := filepath.Glob("*.go")
	must(t, err)
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		must(t, err)
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				name := strings.TrimLeft(typesOf(node.Recv)+"."+node.Name.Name, "*.")
				if ast.IsExported(name) { // A method's name starts with that of its type.
					lines = append(lines, fmt.Sprintf("func %s(%s) (%s)", name, typesOf(node.Type.Params), typesOf(node.Type.Results)))
				}
				return false
			case *ast.TypeSpec:
				lines = append(lines, "type "+node.Name.Name)
			case *ast.ValueSpec:
				lines = append(lines, "value "+node.Names[0].Name)
			}
			return true
		})
	}
	return lines
}

// typesOf words the types of parameters, without their names.
func typesOf(fields *ast.FieldList) string {
	var words []string
	for i := 0; fields != nil && i < len(fields.List); i++ {
		words = append(words, slices.Repeat([]string{types.ExprString(fields.List[i].Type)}, max(1, len(fields.List[i].Names)))...)
	}
	return strings.Join(words, ", ")
}

// addMembers adds the exported fields and methods of a type of this module, and of those that it leads to.
func addMembers(lines sets.Set[string], t reflect.Type) {
	for t.Name() == "" && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || !strings.HasPrefix(t.PkgPath(), "example.com/bootstrap") {
		return
	}
	for method := range reflect.PointerTo(t).Methods() {
		lines.Insert(fmt.Sprintf("method %s.%s", t.Name(), method.Name))
	}
	for field := range t.Fields() {
		// A field that is known already ends the walk, since an Outcome leads to another.
		if line := strings.TrimSpace(fmt.Sprintf("field %s.%s %s %s", t.Name(), field.Name, field.Type, field.Tag)); field.IsExported() && !lines.Has(line) {
			lines.Insert(line)
			addMembers(lines, field.Type)
		}
	}
}
