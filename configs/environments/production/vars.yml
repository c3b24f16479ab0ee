env: production
domain: example.com
acme_server: https://acme-v02.api.letsencrypt.org/directory
retention: 90d
