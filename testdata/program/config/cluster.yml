addons:
  cert-manager:
    self_signed_ca: {enabled: true}
    exclude: [{kind: .*WebhookConfiguration}] # no pod would ever answer them
  shop:
    namespace: shop
    chart: {path: chart}
    values: {login: {password: hunter2}} # Helm would log the conflict with the chart's default
    objects:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}} # no controller makes it
