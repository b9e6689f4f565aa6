apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "edgegroups.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "edgegroups.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "edgegroups.selector" . | nindent 8 }}
      annotations: {{ merge (dict "kubectl.kubernetes.io/default-container" "edgegroups") .Values.podAnnotations | toJson }}
    spec:
      {{- include "edgegroups.pod" . | nindent 6 }}
      {{- if .Values.localHost }}
      serviceAccountName: {{ include "edgegroups.name" . }}
      {{- else }}
      automountServiceAccountToken: false
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "edgegroups.selector" $ | nindent 14 }}
        {{- end }}
      initContainers:
        - name: credentials
          {{- include "edgegroups.container" . | nindent 10 }}
          args:
            - credentials
            - --kubeconfig=/etc/edgegroups/admin/kubeconfig
            - --out=/etc/edgegroups/account/kubeconfig
            {{- include "edgegroups.namespaceArg" . | nindent 12 }}
          volumeMounts:
            - { name: admin, mountPath: /etc/edgegroups/admin, readOnly: true }
            - { name: account, mountPath: /etc/edgegroups/account }
      containers:
        - name: edgegroups
          {{- include "edgegroups.container" . | nindent 10 }}
          args:
            - serve
            - --cert-dir=/etc/edgegroups/tls
            - {{ printf "--advertise-host=%s" (include "edgegroups.advertiseHost" .) | quote }}
            - {{ printf "--log-level=%s" .Values.logLevel | quote }}
            {{- include "edgegroups.shardArgs" . | nindent 12 }}
            {{- if .Values.estimateAllClusters }}
            - --estimate-all-clusters
            {{- end }}
            {{- range .Values.rules.files }}
            - {{ printf "--rule=/etc/edgegroups/rules/%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if .Values.localHost }}
            - --kubeconfig=/etc/edgegroups/account/kubeconfig
            - {{ printf "--agent-image=%s" (required "localHost needs agent.image" .Values.agent.image) | quote }}
            - {{ printf "--agent-kubeconfig-secret=%s" .Values.agent.kubeconfigSecret | quote }}
            - --agent-namespace={{ .Release.Namespace }}
            - --agent-service-account={{ include "edgegroups.name" . }}
          {{- else }}
          env:
            - { name: KUBECONFIG, value: /etc/edgegroups/account/kubeconfig }
          {{- end }}
          ports:
            - { name: webhook, containerPort: 8443 }
            - { name: estimator, containerPort: 10352 }
            - { name: gateway, containerPort: 6443 }
            - { name: metrics, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # New connections keep coming until every node has dropped this pod from the Service.
            preStop:
              exec: { command: [sleep, '5'] }
          volumeMounts:
            - { name: tls, mountPath: /etc/edgegroups/tls, readOnly: true }
            - { name: account, mountPath: /etc/edgegroups/account, readOnly: true }
            {{- if .Values.rules.files }}
            - { name: rules, mountPath: /etc/edgegroups/rules, readOnly: true }
            {{- end }}
      volumes:
        - {{ include "edgegroups.adminVolume" . | indent 10 | trim }}
        - {{ include "edgegroups.tlsVolume" . | indent 10 | trim }}
        - name: account
          emptyDir: { medium: Memory, sizeLimit: 1Mi }
        {{- if .Values.rules.files }}
        - name: rules
          configMap:
            name: {{ required "rules.files needs rules.configMap" .Values.rules.configMap | quote }}
        {{- end }}
