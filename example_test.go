package bootstrap_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing/fstest"
	"time"

	"example.com/bootstrap"
)

// files stands for an embed.FS that holds a cluster.yml.
var files = fstest.MapFS{"cluster.yml": {Data: []byte(`
name: example
addons:
  greeter:
    namespace: greeter
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: greeting}, data: {text: hello}}
`)}}

// Install a config's addons, see that nothing is left to do, and remove them again.
func Example() {
	ctx := context.Background()
	project, err := bootstrap.LoadFS(ctx, files, "cluster.yml")
	if err != nil {
		log.Fatal(err)
	}
	cluster, err := project.On(restConfig())
	if err != nil {
		log.Fatal(err)
	}

	summary, err := cluster.Up(ctx)
	if err != nil {
		log.Fatal(err)
	}
	greeter := summary.Addons[0]
	fmt.Println(greeter.Addon, "is", greeter.State, "with", greeter.Counts[bootstrap.ResultCreated], "new objects")

	plan, err := cluster.Plan(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("changes left:", plan.HasChanges())

	if summary, err = cluster.Down(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Addons[0].Addon, "is", summary.Addons[0].State)
	// Output:
	// greeter is ready with 2 new objects
	// changes left: false
	// greeter is removed
}

// Install two versions, and go back to the first with no file at hand.
func ExampleCluster_Rollback() {
	ctx := context.Background()
	versioned := fstest.MapFS{"cluster.yml": {Data: []byte(`
name: undo
addons:
  banner:
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: banner}, data: {text: "${text}"}}
`)}}
	for _, text := range []string{"hello", "oops"} {
		project, err := bootstrap.LoadFS(ctx, versioned, "cluster.yml", bootstrap.WithVar("text", text))
		if err != nil {
			log.Fatal(err)
		}
		cluster, err := project.On(restConfig())
		if err != nil {
			log.Fatal(err)
		}
		if _, err := cluster.Up(ctx); err != nil {
			log.Fatal(err)
		}
	}

	project, err := bootstrap.Installed("undo", "")
	if err != nil {
		log.Fatal(err)
	}
	cluster, err := project.On(restConfig())
	if err != nil {
		log.Fatal(err)
	}
	summary, err := cluster.Rollback(ctx, "banner", 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("went back to revision", summary.Addons[0].RollbackTo)

	inventory, err := bootstrap.List(ctx, restConfig(), "undo", "")
	if err != nil {
		log.Fatal(err)
	}
	for _, installed := range inventory.Addons {
		fmt.Println(installed.Addon, "is", installed.State, "at revision", installed.Revision)
	}
	// Output:
	// went back to revision 1
	// banner is ready at revision 3
}

// One base serves every environment. A layer says what differs, and a variable brings in what only the program knows.
func ExampleWithLayers() {
	layers := fstest.MapFS{
		"base.yml": {Data: []byte(`
vars: {zone: a}
addons:
  cert-manager: {}
`)},
		"ci.yml": {Data: []byte(`
extends: base.yml
context: ci-${zone}-${job}
`)},
		"no-certificates.yml": {Data: []byte(`
extends: ci.yml
addons:
  cert-manager: {enabled: false}
`)},
	}
	project, err := bootstrap.LoadFS(context.Background(), layers, "ci.yml",
		bootstrap.WithLayers("no-certificates.yml"), bootstrap.WithVar("job", "42"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(project.KubeContext())
	// Output: ci-a-42
}

// The manifests may come in any order: the ConfigMap waits for its Namespace.
func ExampleApply() {
	err := bootstrap.Apply(context.Background(), restConfig(), bootstrap.Manifests{YAML: []byte(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
`)}, bootstrap.WithEvents(func(e bootstrap.Event) {
		if e.Type == bootstrap.EventObject {
			fmt.Println(e.Object, e.Result)
		}
	}))
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// Namespace shop created
	// ConfigMap shop/settings created
}

func ExampleWait() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	err := bootstrap.Wait(ctx, restConfig(), []string{"nodes", "serviceaccount/default/default"})
	fmt.Println(err)
	// Output: <nil>
}

// Load finds what is wrong in the files before any cluster is involved.
func ExampleInputError() {
	faulty := fstest.MapFS{"cluster.yml": {Data: []byte("addons:\n  cert-manager:\n    namespce: certs\n")}}
	_, err := bootstrap.LoadFS(context.Background(), faulty, "cluster.yml")
	if input, ok := errors.AsType[*bootstrap.InputError](err); ok {
		for _, failure := range input.Failures {
			fmt.Printf("line %d: %s\n", failure.Position.Line, failure.Message)
		}
	}
	// Output:
	// line 3: unknown key "namespce" in addon cert-manager; did you mean "namespace"?
}

func ExampleRunError() {
	misspelt := []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: typo}, date: {a: b}}")
	err := bootstrap.Apply(context.Background(), restConfig(), bootstrap.Manifests{YAML: misspelt})
	if run, ok := errors.AsType[*bootstrap.RunError](err); ok {
		for _, failure := range run.Failures {
			fmt.Printf("%s, field %s: %s\n", failure.Object, failure.Field, failure.Advice)
		}
	}
	// Output:
	// ConfigMap default/typo, field date: check that field's spelling and indentation
}
