# The operator's part: two sites of the joined cluster "edge", told apart by a node label.
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata:
  name: beijing
  labels: { tier: store }
spec:
  cluster: edge
  nodeSelector:
    matchLabels: { location: beijing }
---
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata:
  name: hangzhou
  labels: { tier: store }
spec:
  cluster: edge
  nodeSelector:
    matchLabels: { location: hangzhou }
