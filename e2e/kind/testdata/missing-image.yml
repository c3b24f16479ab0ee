# Nothing listens on that port of the node, so the pull fails with or without a network.
name: missing-image
addons:
  app:
    namespace: missing-image
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: app}
        spec:
          selector:
            matchLabels: {app: app}
          template:
            metadata:
              labels: {app: app}
            spec:
              containers:
                - name: app
                  image: 127.0.0.1:1/nowhere:v1
