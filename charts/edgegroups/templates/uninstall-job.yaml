# Hooks that stay registered with nothing behind them stall every cluster.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "edgegroups.name" . }}-uninstall
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    spec:
      {{- include "edgegroups.pod" . | nindent 6 }}
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: uninstall
          {{- include "edgegroups.container" . | nindent 10 }}
          args:
            - uninstall
            - --kubeconfig=/etc/edgegroups/admin/kubeconfig
            {{- include "edgegroups.shardArgs" . | nindent 12 }}
          volumeMounts:
            - { name: admin, mountPath: /etc/edgegroups/admin, readOnly: true }
      volumes:
        - {{ include "edgegroups.adminVolume" . | indent 10 | trim }}
