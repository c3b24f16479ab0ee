# A pod network, certificates and monitoring for a bare cluster:
#
#   bootstrap up -c configs/cluster.yml
#
# `bootstrap addons NAME` lists an addon's options.

network:
  provider: flannel # leave out where the cluster has a CNI
  # pod_network_cidr: 10.244.0.0/16  # default: read from the cluster

addons:
  # flannel:
  #   iface: eth1  # where the default route is not the way to other nodes

  cert-manager:
    self_signed_ca:
      enabled: true # a ClusterIssuer named cluster-ca
    default_issuer:
      name: cluster-ca

  prometheus:
    retention: 15d
    # storage: {size: 50Gi}  # needs a StorageClass; without it, metrics go with the pod
