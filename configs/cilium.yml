# Cilium, from its Helm chart, as the pod network of a kubeadm cluster:
#
#   kubeadm init --pod-network-cidr 10.244.0.0/16
#   bootstrap up -c configs/cilium.yml

network:
  provider: cilium # Any addon can be the CNI.

addons:
  cilium:
    namespace: kube-system
    chart: {repo: "https://helm.cilium.io", name: cilium, version: 1.18.2}
    values:
      ipam: {mode: kubernetes} # Use the pod CIDR that each node was given.
      operator: {replicas: 1} # The default of two needs two nodes.
      # The chart would make new certificates for Hubble on every run.
      hubble: {enabled: false}

  metrics-server:
    verify_kubelet_tls: false # kubeadm's kubelets sign their own certificates.
