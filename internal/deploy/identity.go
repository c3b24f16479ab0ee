package deploy

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/bootstrap/internal/connect"
	"example.com/bootstrap/internal/event"
	"example.com/bootstrap/internal/failure"
	"example.com/bootstrap/internal/kube"
	"example.com/bootstrap/internal/project"
	"example.com/bootstrap/internal/wait"
)

// connect waits for the API server, reads the cluster, and refuses one that the project is not meant for. It writes nothing.
// extraRead, unless nil, is a further read to make as soon as the server is up.
func (r *Run) connect(ctx context.Context, p *project.Project, extraRead func(context.Context)) (connect.Cluster, error) {
	cluster, err := connect.Await(ctx, r.runner, extraRead)
	if err != nil {
		return cluster, err
	}
	return cluster, r.checkClusterID(ctx, p)
}

// reach is connect for a command that renders nothing.
func (r *Run) reach(ctx context.Context, p *project.Project) error {
	if err := r.runner.Await(ctx, wait.ForAPIServer(r.runner.Client)); err != nil {
		return err
	}
	return r.checkClusterID(ctx, p)
}

func (r *Run) checkClusterID(ctx context.Context, p *project.Project) error {
	want := cmp.Or(r.options.ClusterID, p.Config.ClusterID)
	if want == "" {
		return nil
	}
	return r.runner.Retry(ctx, "the UID of the namespace kube-system", func(ctx context.Context) error {
		switch system, err := r.runner.Client.Typed.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{}); {
		case kube.IsPermanent(err):
			return &event.Failure{Message: "cluster_id can't be checked: " + kube.Describe(err), Cause: event.Cause{Advice: "it takes `get` on the namespace kube-system"}}
		case err != nil:
			return err
		case string(system.UID) != want:
			return failure.Input(&event.Failure{
				Message: fmt.Sprintf("this is the wrong cluster: cluster_id is %s, but its kube-system has the UID %s", want, system.UID),
				Cause:   event.Cause{Advice: "check the context and the kubeconfig; if the cluster has been rebuilt, change cluster_id"},
			})
		}
		return nil
	})
}
