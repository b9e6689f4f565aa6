{{- if .Values.localHost }}
# In Pull mode this service and the groups' agents apply whatever Karmada sends to this cluster, so
# they need what a stock karmada-agent has.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "edgegroups.metadata" . | nindent 2 }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "edgegroups.name" . }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects:
  - kind: ServiceAccount
    name: {{ include "edgegroups.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
