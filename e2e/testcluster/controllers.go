package testcluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// controllers are those whose work an installer can observe.
var controllers = []string{
	"clusterrole-aggregation", "cronjob", "daemonset", "deployment", "disruption", "endpoint", "endpointslice",
	"endpointslicemirroring", "garbagecollector", "horizontalpodautoscaling", "job", "namespace", "nodeipam",
	"nodelifecycle", "persistentvolume-binder", "podgc", "pv-protection", "pvc-protection", "replicaset",
	"replicationcontroller", "resourcequota", "root-ca-cert-publisher", "serviceaccount", "serviceaccount-token",
	"statefulset", "ttl-after-finished",
}

// StartControllerManager starts it in a cluster made with NoControllerManager.
// It returns once the default ServiceAccounts exist and the nodes have their
// pod CIDRs and taints.
func (c *Cluster) StartControllerManager(ctx context.Context) error {
	manager, err := c.launchControllerManager()
	if err != nil {
		return err
	}
	return manager.await(ctx, func(ctx context.Context) error {
		for _, namespace := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem} {
			if _, err := c.client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{}); err != nil {
				return err
			}
		}
		return c.probeNodes(ctx)
	})
}

func (c *Cluster) launchControllerManager() (_ *process, err error) {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	switch {
	case c.stopped:
		return nil, errStopped
	case c.controllerManager != nil:
		return nil, errors.New("the controller manager is running already")
	}
	c.controllerManager, err = c.startComponent(c.programs.ControllerManager, "system:kube-controller-manager",
		"--controllers="+strings.Join(controllers, ","),
		fmt.Sprintf("--allocate-node-cidrs=%t", !c.options.NoPodCIDRs),
		"--cluster-cidr="+PodCIDR,
		"--root-ca-file=ca.crt",
		"--service-account-private-key-file=service-account.key",
		// The default is a folder of the host, which it would create.
		"--flex-volume-plugin-dir="+c.workspace.path("volume-plugins"),
		// Taints follow a node's readiness quickly, and an outage of the API
		// server does not mark nodes as lost.
		"--node-monitor-period=500ms",
		"--node-monitor-grace-period=10m",
	)
	return c.controllerManager, err
}

func (c *Cluster) startScheduler() (err error) {
	c.scheduler, err = c.startComponent(c.programs.Scheduler, "system:kube-scheduler")
	return err
}

// startComponent runs a client of the API server that listens on no port. As an
// administrator it skips the set-up of a ServiceAccount for each controller.
func (c *Cluster) startComponent(program, user string, args ...string) (*process, error) {
	kubeconfig, _, err := c.writeKubeconfig(c.Config.Host, user, adminGroup)
	if err != nil {
		return nil, err
	}
	return c.workspace.startProcess(program, append(args,
		"--kubeconfig="+kubeconfig,
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
	)...)
}
