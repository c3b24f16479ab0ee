extends: ../base/cluster.yml
context: production

# A file of secrets that sops has encrypted is listed in the same way.
vars_files: [vars.yml]

addons:
  prometheus:
    storage: {size: 100Gi}
  metrics-server: {}
