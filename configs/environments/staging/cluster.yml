extends: ../base/cluster.yml
context: staging

vars:
  env: staging
  domain: staging.example.com
  acme_server: https://acme-staging-v02.api.letsencrypt.org/directory

addons:
  traefik:
    service: {type: NodePort}
