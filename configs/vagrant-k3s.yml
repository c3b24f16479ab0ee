# For `vagrant up`. k3s brings its own CNI, and installs Traefik and its CRDs some
# time after its API first answers.
addons:
  cert-manager:
    self_signed_ca: {enabled: true}

  prometheus:
    retention: 2d
    storage: {size: 2Gi} # k3s has a default StorageClass.

  # Traefik serves a certificate from the cluster's CA wherever an Ingress names none.
  default-certificate:
    namespace: kube-system
    objects:
      - apiVersion: traefik.io/v1alpha1
        kind: TLSStore
        metadata: {name: default}
        spec:
          defaultCertificate: {secretName: default-tls}
      - apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata: {name: default-tls}
        spec:
          secretName: default-tls
          dnsNames: [bootstrap.test, "*.bootstrap.test"]
          issuerRef: {kind: ClusterIssuer, name: cluster-ca}
