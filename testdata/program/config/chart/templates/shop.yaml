apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers:
        # The server warns of the repeated port, and client-go would log that.
        - {name: shop, image: shop, ports: [{containerPort: 80}]}
        - {name: sidecar, image: sidecar, ports: [{containerPort: 80}]}
