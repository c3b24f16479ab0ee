#!/usr/bin/env bash
# On the machine: installs containerd, the kubelet and kubeadm.
set -euo pipefail
minor=v1.34

# kubeadm is installed last, so it marks a finished installation.
if command -v kubeadm >/dev/null; then
	echo "kubeadm is installed already"
	exit
fi

swapoff --all
sed -i '/\sswap\s/ s/^#*/#/' /etc/fstab
# flannel refuses to start without br_netfilter.
printf '%s\n' overlay br_netfilter >/etc/modules-load.d/kubernetes.conf
modprobe --all overlay br_netfilter
printf '%s = 1\n' net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables >/etc/sysctl.d/kubernetes.conf
sysctl --quiet --load /etc/sysctl.d/kubernetes.conf

export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -qq ca-certificates containerd curl iptables

# Debian's own configuration looks for CNI plugins in /usr/lib/cni, where flannel
# does not put its own, and its cgroup driver is not kubeadm's.
cat >/etc/containerd/config.toml <<'TOML'
version = 2

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/opt/cni/bin"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { SystemdCgroup = true }
TOML
systemctl restart containerd

repository=https://pkgs.k8s.io/core:/stable:/$minor/deb
curl -fsSL --create-dirs --output /etc/apt/keyrings/kubernetes.asc "$repository/Release.key"
chmod a+rx /etc/apt/keyrings
echo "deb [signed-by=/etc/apt/keyrings/kubernetes.asc] $repository/ /" >/etc/apt/sources.list.d/kubernetes.list
apt-get update -qq
apt-get install -qq kubernetes-cni kubelet kubectl
systemctl enable kubelet
apt-get install -qq kubeadm
apt-mark hold kubelet kubectl kubeadm
