// Package clustertest lets the tests of any package use the real control plane of package testcluster, in process.
//
//	func TestMain(m *testing.M) { clustertest.Main(m) }
//
//	func TestSomething(t *testing.T) {
//		e := clustertest.New(t)
//		e.Create(clustertest.Namespace("$N"), clustertest.ConfigMap("settings", "a: old"))
//		// Run the code under test with e.Config.
//		e.ExpectField(clustertest.InNamespace(clustertest.ConfigMaps, "settings"), "new", "data", "a")
//	}
//
// A test that asks for a cluster is skipped under -short. The package imports nothing under internal/,
// so that it causes no import cycle and never checks the product with the product's own code.
package clustertest

import (
	"context"
	"errors"
	"flag"
	"sync"
	"testing"

	"example.com/bootstrap/e2e/testcluster"
)

// shared is the cluster of the tests that keep to names of their own.
var shared struct {
	inMain  bool
	once    sync.Once
	cluster *testcluster.Cluster
	err     error
}

// Main runs the tests, and then stops the shared cluster if a test started it. Call it from TestMain,
// which needs no os.Exit: the testing package exits with the tests' status when TestMain returns.
func Main(m *testing.M) {
	flag.Parse()
	raiseDefaultParallelism()
	shared.inMain = true
	m.Run()
	if shared.cluster != nil {
		shared.cluster.Stop()
	}
}

// raiseDefaultParallelism runs more tests at once than a small machine has cores, because they mostly wait.
func raiseDefaultParallelism() {
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == "test.parallel" })
	if given {
		return
	}
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
}

// SharedCluster returns the test binary's shared cluster, which starts on the first call.
func SharedCluster(t *testing.T) *testcluster.Cluster {
	t.Helper()
	skipIfShort(t)
	cluster, err := Shared()
	Must(t, err)
	return cluster
}

// Shared is SharedCluster for an example, which has no *testing.T. It takes no notice of -short.
func Shared() (*testcluster.Cluster, error) {
	if !shared.inMain {
		return nil, errors.New("TestMain must call clustertest.Main, which stops the shared cluster")
	}
	shared.once.Do(func() { shared.cluster, shared.err = testcluster.Start(context.Background(), testcluster.Options{}) })
	return shared.cluster, shared.err
}

// StartCluster starts a cluster that stops when the test ends.
func StartCluster(t *testing.T, options testcluster.Options) *testcluster.Cluster {
	t.Helper()
	skipIfShort(t)
	cluster, err := testcluster.Start(t.Context(), options)
	Must(t, err)
	t.Cleanup(cluster.Stop)
	return cluster
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a cluster")
	}
}

// Must ends the test if err is not nil.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
