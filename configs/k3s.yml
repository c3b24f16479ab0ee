# Certificates and monitoring for k3s:
#
#   ACME_EMAIL=you@example.com bootstrap up -c configs/k3s.yml
#
# k3s brings its own CNI, metrics-server, local-path storage, Traefik and load balancer.

addons:
  cert-manager:
    default_issuer: {name: letsencrypt}
    issuers:
      - kind: ClusterIssuer
        metadata: {name: letsencrypt}
        spec:
          acme:
            server: https://acme-v02.api.letsencrypt.org/directory
            email: "${ACME_EMAIL:-}"
            privateKeySecretRef: {name: letsencrypt-account}
            solvers:
              - http01: {ingress: {ingressClassName: traefik}}

  prometheus:
    retention: 15d
    retention_size: 18GB # local-path does not enforce a claim's size.
    storage: {size: 20Gi, class: local-path}

  # To manage these here, start k3s with --disable=traefik,metrics-server,local-storage.
  # traefik: {}
  # metrics-server: {}
  # local-path-storage: {}
