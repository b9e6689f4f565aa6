# A group of the cluster "remote", which Karmada cannot reach. It needs an installation inside that
# cluster (serve --local-host remote --agent-image ...), which runs a stock karmada-agent for the group.
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata:
  name: harbour
  labels: { tier: store }
spec:
  cluster: remote
  syncMode: Pull
  nodeSelector:
    matchLabels: { location: harbour }
