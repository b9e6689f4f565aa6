apiVersion: v1
kind: Service
metadata:
  {{- include "edgegroups.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "edgegroups.selector" . | nindent 4 }}
  ports:
    - { name: webhook, port: 8443, targetPort: webhook }
    - { name: estimator, port: 10352, targetPort: estimator }
    - { name: gateway, port: 6443, targetPort: gateway }
