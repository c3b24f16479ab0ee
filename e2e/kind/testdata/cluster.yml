# The first `up`, on a cluster with no CNI. Nothing here says what must come first.
network:
  provider: flannel

addons:
  shop:
    namespace: shop
    objects:
      - apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata: {name: shop}
        spec:
          secretName: shop-tls
          dnsNames: [shop.example.com]
          issuerRef: {kind: ClusterIssuer, name: cluster-ca}

  hello:
    namespace: hello
    manifests: [hello.yaml]

  echo:
    namespace: echo
    manifests: [echo.yaml]
    tolerate_control_plane: true

  prometheus:
    scrape_interval: 10s
    # As on a lone control plane. The pods that the operator makes must tolerate it too.
    node_selector: {node-role.kubernetes.io/control-plane: ""}
    tolerate_control_plane: true

  cert-manager:
    # The test of day two sets these variables.
    enabled: ${CERT_MANAGER:-true}
    webhook:
      replicas: ${WEBHOOK_REPLICAS:-1}
    self_signed_ca: {enabled: true}
    issuers:
      - kind: ClusterIssuer
        metadata: {name: self-signed}
        spec: {selfSigned: {}}
