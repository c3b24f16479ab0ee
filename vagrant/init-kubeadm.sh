#!/usr/bin/env bash
# On the machine: makes it a cluster of one node, with no CNI.
set -euo pipefail
config=/etc/kubeadm.yaml
finished=/etc/kubernetes/initialized

if [[ -e $finished ]]; then
	echo "the cluster exists already"
	exit
fi
# kubeadm refuses to run over what an interrupted run left.
if [[ -e $config ]]; then
	kubeadm reset --force
fi

cat >"$config" <<YAML
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: $NODE_IP
nodeRegistration:
  # There is no worker, so this node takes all pods.
  taints: []
  kubeletExtraArgs:
    - {name: node-ip, value: $NODE_IP}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version --output short)
networking:
  podSubnet: 10.244.0.0/16
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack:
  # Leave the table's size alone: in a container it is the host's.
  maxPerCore: 0
YAML

flags=()
if systemd-detect-virt --quiet --container; then
	# These checks are of the host's kernel.
	flags=('--ignore-preflight-errors=SystemVerification,Swap')
fi
kubeadm init --config "$config" --skip-token-print "${flags[@]}"
touch "$finished"
