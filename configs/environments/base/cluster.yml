# What every environment shares. Each has a folder beside this one, whose cluster.yml extends this file:
#
#   bootstrap config -c configs/environments/staging/cluster.yml
#   bootstrap up -c configs/environments/staging/cluster.yml

vars:
  retention: 3d # An environment may set another. Each must set env, domain and acme_server.

addons:
  traefik: {}

  cert-manager:
    default_issuer: {name: letsencrypt}
    issuers:
      - kind: ClusterIssuer
        metadata: {name: letsencrypt}
        spec:
          acme:
            server: ${acme_server}
            email: admin@${domain}
            privateKeySecretRef: {name: letsencrypt-account}
            solvers:
              - http01: {ingress: {ingressClassName: traefik}}

  prometheus:
    retention: ${retention}
    external_labels:
      environment: ${env}
