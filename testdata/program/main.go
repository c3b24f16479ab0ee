// This program stands for a user's: it installs an embedded config on a cluster with no controllers, as envtest is.
// It prints one line, so any other output is the library's.
package main

import (
	"context"
	"embed"
	"fmt"
	"log"
	"log/slog"
	"os"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"example.com/bootstrap"
)

//go:embed config
var files embed.FS

func main() {
	loggers := func() [3]any { return [3]any{slog.Default(), log.Writer(), klog.Background().GetSink() == nil} }
	before := loggers()

	ctx := context.Background()
	restConfig := must(clientcmd.BuildConfigFromFlags("", os.Args[1]))
	project := must(bootstrap.LoadFS(ctx, files, "config/cluster.yml"))
	summary := must(must(project.On(restConfig)).Up(ctx, bootstrap.WithoutWait()))
	if err := bootstrap.Wait(ctx, restConfig, []string{"crd/certificates.cert-manager.io"}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d addons installed; loggers unchanged: %t\n", len(summary.Addons), loggers() == before)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
