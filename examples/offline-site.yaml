# A site that may lose its link for any length of time. Without these tolerations the host deletes a
# silent node's pods after five minutes, and the kubelet stops them when the link returns.
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata:
  name: island
spec:
  cluster: edge
  nodeSelector:
    matchLabels: { location: island }
  tolerations:
    - { key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute }
    - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute }
