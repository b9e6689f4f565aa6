{{- if eq .Values.tls.source "certManager" }}
{{- if not .Values.tls.issuerRef }}{{ fail "tls.source=certManager needs tls.issuerRef" }}{{ end }}
{{- $host := include "edgegroups.advertiseHost" . }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "edgegroups.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "edgegroups.name" . }}-tls
  issuerRef: {{ toJson .Values.tls.issuerRef }}
  {{ ternary "ipAddresses" "dnsNames" (regexMatch "^[0-9.]+$" $host) }}: [{{ quote $host }}]
  usages: [digital signature, server auth]
  privateKey: { algorithm: ECDSA, rotationPolicy: Always }
{{- end }}
