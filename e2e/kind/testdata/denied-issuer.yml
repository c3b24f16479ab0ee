# The CRD's schema accepts an empty name. Only the webhook refuses it.
name: denied-issuer
addons:
  issuer:
    objects:
      - apiVersion: cert-manager.io/v1
        kind: ClusterIssuer
        metadata: {name: nameless-secret}
        spec:
          ca: {secretName: ""}
