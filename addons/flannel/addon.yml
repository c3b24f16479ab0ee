description: Pod network over VXLAN
version: v0.28.9
namespace: kube-flannel
cni: true
needs_pod_cidr: true
