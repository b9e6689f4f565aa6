{{- if .Values.networkPolicy.enabled }}
# Egress stays open: hosts can be anywhere.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "edgegroups.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "edgegroups.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ prepend .Values.networkPolicy.from (dict "podSelector" dict) | toJson }}
      ports: [{ port: webhook }, { port: estimator }, { port: gateway }]
    {{- with .Values.networkPolicy.metricsFrom }}
    - from: {{ toJson . }}
      ports: [{ port: metrics }]
    {{- end }}
{{- end }}
