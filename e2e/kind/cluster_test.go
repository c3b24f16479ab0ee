package kind_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kind "sigs.k8s.io/kind/pkg/cluster"
	kindcmd "sigs.k8s.io/kind/pkg/cmd"
)

const nodeCount = 2

// kindCluster is a control plane and a worker, with no CNI.
type kindCluster struct {
	name       string
	kubeconfig string
	provider   *kind.Provider

	config  *rest.Config
	core    coreclient.CoreV1Interface
	dynamic dynamic.Interface
}

// newKindCluster picks a name and a kubeconfig that are no other cluster's.
func newKindCluster() (*kindCluster, error) {
	dir, err := os.MkdirTemp("", "bootstrap-e2e-")
	if err != nil {
		return nil, err
	}
	return &kindCluster{
		name:       filepath.Base(dir),
		kubeconfig: filepath.Join(dir, "kubeconfig"),
		provider:   kind.NewProvider(kind.ProviderWithDocker(), kind.ProviderWithLogger(kindcmd.NewLogger())),
	}, nil
}

func (c *kindCluster) create() error {
	bridge := []v1alpha4.Mount{{
		HostPath: os.Getenv("E2E_BRIDGE_PLUGIN"), ContainerPath: "/opt/cni/bin/bridge", Readonly: true,
	}}
	err := c.provider.Create(c.name,
		kind.CreateWithV1Alpha4Config(&v1alpha4.Cluster{
			Networking: v1alpha4.Networking{DisableDefaultCNI: true},
			KubeadmConfigPatches: []string{
				noLeaderElection("v1beta3", `{leader-elect: "false"}`),
				noLeaderElection("v1beta4", `[{name: leader-elect, value: "false"}]`),
				// MetalLB's webhook starts once the kubelet has refreshed its Secret, which by default takes over a minute.
				"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nsyncFrequency: 10s",
			},
			Nodes: []v1alpha4.Node{
				{Role: v1alpha4.ControlPlaneRole, ExtraMounts: bridge},
				{Role: v1alpha4.WorkerRole, ExtraMounts: bridge},
			},
		}),
		kind.CreateWithNodeImage(os.Getenv("E2E_NODE_IMAGE")), // Empty means kind's stock image.
		kind.CreateWithKubeconfigPath(c.kubeconfig),
		kind.CreateWithRetain(true), // For saveLogs.
	)
	if err != nil {
		return fmt.Errorf("create cluster: %w", err)
	}
	if c.config, err = clientcmd.BuildConfigFromFlags("", c.kubeconfig); err != nil {
		return err
	}
	c.config.QPS = -1
	if c.core, err = coreclient.NewForConfig(c.config); err != nil {
		return err
	}
	c.dynamic, err = dynamic.NewForConfig(c.config)
	return err
}

// noLeaderElection keeps a busy machine from costing the controller manager and the scheduler
// their Leases, at which they would restart. kind applies the patch whose version it uses.
func noLeaderElection(version, args string) string {
	return fmt.Sprintf(`apiVersion: kubeadm.k8s.io/%s
kind: ClusterConfiguration
controllerManager: {extraArgs: %[2]s}
scheduler: {extraArgs: %[2]s}`, version, args)
}

// requireBridgeNetfilter loads a kernel module that flannel needs, and that
// recent versions of Docker no longer load.
func (c *kindCluster) requireBridgeNetfilter() error {
	output, err := c.onNode(c.name+"-control-plane", "[ -d /proc/sys/net/bridge ] || modprobe br_netfilter")
	if err != nil {
		return fmt.Errorf("load br_netfilter: %w: %s", err, output)
	}
	return nil
}

// onNode runs a shell script on a node and returns what it prints.
func (c *kindCluster) onNode(name, script string) (string, error) {
	nodes, err := c.provider.ListNodes(c.name)
	if err != nil {
		return "", err
	}
	for _, node := range nodes {
		if node.String() == name {
			var output lockedBuffer
			err := node.Command("sh", "-ec", script).SetStdout(&output).SetStderr(&output).Run()
			return output.String(), err
		}
	}
	return "", fmt.Errorf("no node %s", name)
}

// saveLogs keeps what a failed run leaves to go on, since the cluster goes.
func (c *kindCluster) saveLogs() {
	pods, err := c.onNode(c.name+"-control-plane", "kubectl get nodes,pods -A -o wide; kubectl events -A --types Warning")
	log.Printf("the cluster's state (%v):\n%s", err, pods)

	dir := os.Getenv("E2E_LOGS")
	if dir == "" {
		dir = filepath.Join(os.TempDir(), c.name+"-logs")
	}
	// An error means that some of the files are missing; the rest still help.
	if err := c.provider.CollectLogs(c.name, dir); err != nil {
		log.Printf("some logs are missing: %v", err)
	}
	log.Printf("the logs of nodes and pods are in %s", dir)
}

func (c *kindCluster) delete() {
	if err := c.provider.Delete(c.name, c.kubeconfig); err != nil {
		log.Printf("delete cluster %s: %v", c.name, err)
	}
	if err := os.RemoveAll(filepath.Dir(c.kubeconfig)); err != nil {
		log.Print(err)
	}
}
