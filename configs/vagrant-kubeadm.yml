# For `DISTRO=kubeadm vagrant up`. kubeadm brings no CNI.
network:
  provider: flannel # The pod CIDR is read from the cluster.

addons:
  flannel:
    # The default route leads to Vagrant's NAT, where under VirtualBox every machine
    # has the same address. An address picks the interface whatever the box calls it.
    iface: ${NODE_IP:-192.168.56.10}

  cert-manager:
    self_signed_ca: {enabled: true}

  prometheus:
    retention: 2d
