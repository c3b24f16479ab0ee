// Package bootstrap installs a Kubernetes cluster's addons from a Go program, as the command of that name does.
//
// To make a cluster match a cluster.yml:
//
//	project, err := bootstrap.Load(ctx, "cluster.yml")
//	cluster, err := project.On(restConfig)
//	summary, err := cluster.Up(ctx)
//
// To apply manifests in an order that works, and wait until they are ready:
//
//	err := bootstrap.Apply(ctx, restConfig, bootstrap.Manifests{Paths: []string{"config"}})
//
// The package never exits, catches a signal or changes a logger, and reports progress only where [WithProgress] or
// [WithEvents] asks. Cancelling the context ends a run, saves its record and frees its Lease.
// The values of Secrets, and the credentials in the config, are hidden in events, results and errors.
// Every error is an [*InputError] or a [*RunError].
package bootstrap
