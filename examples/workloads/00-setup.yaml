# Apply this first, after ../groups.yaml: a third site, and the namespace of the examples in this folder.
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata:
  name: shanghai
  labels: { tier: store }
spec:
  cluster: edge
  region: east
  nodeSelector:
    matchLabels: { location: shanghai }
---
apiVersion: v1
kind: Namespace
metadata: { name: shop }
