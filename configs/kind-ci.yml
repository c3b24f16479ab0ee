# Ingress, certificates and pod metrics for tests on kind:
#
#   kind create cluster
#   bootstrap up -c configs/kind-ci.yml
#
# kind brings its own CNI and StorageClass.

addons:
  cert-manager:
    self_signed_ca: {enabled: true}
    default_issuer: {name: cluster-ca}

  traefik:
    # Reach these at the node's address, or publish them with kind's extraPortMappings.
    service: {type: NodePort, http_node_port: 30080, https_node_port: 30443}
    redirect_to_https: false # The redirect would lead to port 443.

  metrics-server:
    verify_kubelet_tls: false # kind's kubelets sign their own certificates.
