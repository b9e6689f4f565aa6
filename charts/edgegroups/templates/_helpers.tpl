{{- define "edgegroups.name" -}}
{{ ternary .Release.Name (printf "%s-edgegroups" .Release.Name) (contains "edgegroups" .Release.Name) | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "edgegroups.selector" -}}
app.kubernetes.io/name: edgegroups
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: server
{{- end }}

{{- define "edgegroups.metadata" -}}
name: {{ include "edgegroups.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "edgegroups.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "edgegroups.advertiseHost" -}}
{{ .Values.advertiseHost | default (printf "%s.%s.svc" (include "edgegroups.name" .) .Release.Namespace) }}
{{- end }}

{{/* Where each installer leaves its Secrets. */}}
{{- define "edgegroups.preset" -}}
{{- $name := .Values.karmada.name }}
{{- if eq .Values.karmada.installer "helm" -}}
{ certs: {{ printf "%s-cert" $name | quote }}, ca: server-ca.crt, kubeconfig: {{ printf "%s-kubeconfig" $name | quote }}, key: kubeconfig }
{{- else if eq .Values.karmada.installer "operator" -}}
{{- $prefix := ternary $name (printf "%s-karmada" $name) (contains "karmada" $name) -}}
{ certs: {{ printf "%s-cert" $prefix | quote }}, ca: ca.crt, kubeconfig: {{ printf "%s-admin-config" $prefix | quote }}, key: karmada.config }
{{- else if eq .Values.karmada.installer "karmadactl" -}}
{ certs: karmada-cert, ca: ca.crt, kubeconfig: karmada-controller-manager-config, key: karmada.config }
{{- else }}
{{- fail (printf "karmada.installer is %q; it must be karmadactl, helm or operator" .Values.karmada.installer) }}
{{- end }}
{{- end }}

{{- define "edgegroups.adminVolume" -}}
{{- $preset := include "edgegroups.preset" . | fromYaml -}}
name: admin
secret:
  secretName: {{ .Values.karmada.kubeconfig.secretName | default $preset.kubeconfig | quote }}
  items:
    - { key: {{ .Values.karmada.kubeconfig.key | default $preset.key | quote }}, path: kubeconfig }
{{- end }}

{{/* The installers' Secret also holds the CA's key, so the keys are named one by one. */}}
{{- define "edgegroups.tlsVolume" -}}
{{- $preset := include "edgegroups.preset" . | fromYaml -}}
name: tls
secret:
  {{- if eq .Values.tls.source "karmada" }}
  secretName: {{ $preset.certs | quote }}
  items:
    - { key: {{ $preset.ca }}, path: ca.crt }
    - { key: karmada.crt, path: tls.crt }
    - { key: karmada.key, path: tls.key }
  {{- else }}
  {{- if eq .Values.tls.source "secret" }}
  secretName: {{ required "tls.source=secret needs tls.secretName" .Values.tls.secretName | quote }}
  {{- else if eq .Values.tls.source "certManager" }}
  secretName: {{ include "edgegroups.name" . }}-tls
  {{- else }}
  {{- fail (printf "tls.source is %q; it must be karmada, secret or certManager" .Values.tls.source) }}
  {{- end }}
  items:
    - { key: ca.crt, path: ca.crt }
    - { key: tls.crt, path: tls.crt }
    - { key: tls.key, path: tls.key }
  {{- end }}
{{- end }}

{{- define "edgegroups.namespaceArg" -}}
- {{ printf "--namespace=%s" .Values.karmada.namespace | quote }}
{{- end }}

{{/* The flags that say which installation this is. */}}
{{- define "edgegroups.shardArgs" -}}
{{ include "edgegroups.namespaceArg" . }}
{{- with .Values.hosts }}
- {{ printf "--hosts=%s" . | quote }}
{{- end }}
{{- with .Values.localHost }}
- {{ printf "--local-host=%s" . | quote }}
{{- end }}
{{- end }}

{{- define "edgegroups.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "edgegroups.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{ toJson .Values.resources }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}
