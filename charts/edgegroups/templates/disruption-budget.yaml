apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "edgegroups.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "edgegroups.selector" . | nindent 6 }}
