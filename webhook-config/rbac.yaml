# The account with which `edgegroups serve` and `doctor` call Karmada's API server, and all that it may do.
# `edgegroups credentials` applies this and issues a token.
apiVersion: v1
kind: ServiceAccount
metadata: { name: edgegroups, namespace: karmada-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: edgegroups }
rules:
  # Installing itself.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [nodegroups.edgegroups.dev, nodegroupsets.edgegroups.dev]
    verbs: [get, create, patch]
  - apiGroups: [config.karmada.io]
    resources: [resourceinterpreterwebhookconfigurations]
    verbs: [list, create, patch, delete]
  # The controller.
  - apiGroups: [edgegroups.dev]
    resources: [nodegroups]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [edgegroups.dev]
    resources: [nodegroupsets]
    verbs: [list, watch, patch]
  - apiGroups: [edgegroups.dev]
    resources: [nodegroups/status, nodegroupsets/status]
    verbs: [update]
  - apiGroups: [cluster.karmada.io]
    resources: [clusters]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [cluster.karmada.io]
    resources: [clusters/status]
    verbs: [patch]
  - apiGroups: [policy.karmada.io]
    resources: [clusteroverridepolicies]
    verbs: [list, watch, create, update, delete]
  - apiGroups: ['']
    resources: [events]
    verbs: [create, list]
  # Receipts, retries after an outage, and Works that Karmada leaves behind.
  - apiGroups: [work.karmada.io]
    resources: [works]
    verbs: [get, list, watch, patch, delete]
  # Taking a deleted group out of its bindings, and putting a returning one back in.
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings, clusterresourcebindings]
    verbs: [get, list, watch, patch]
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings/status, clusterresourcebindings/status]
    verbs: [patch]
  # A volume claim is deleted only if its template or namespace is gone.
  - apiGroups: ['']
    resources: [persistentvolumeclaims, namespaces]
    verbs: [get]
  # After an outage, an annotation makes Karmada retry a template of a hooked kind.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  - apiGroups: ['']
    resources: [services, persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments/status, statefulsets/status, daemonsets/status]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  - apiGroups: ['']
    resources: [services/status, persistentvolumeclaims/status]
    verbs: [patch]
  # The estimator reads pod templates.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, replicasets, daemonsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get]
  - apiGroups: ['']
    resources: [pods, replicationcontrollers]
    verbs: [get]
  # doctor.
  - apiGroups: [config.karmada.io]
    resources: [resourceinterpretercustomizations]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: edgegroups }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edgegroups }
subjects: [{ kind: ServiceAccount, name: edgegroups, namespace: karmada-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: edgegroups, namespace: karmada-system }
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: ['']
    resources: [services]
    verbs: [list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: edgegroups, namespace: karmada-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: edgegroups }
subjects: [{ kind: ServiceAccount, name: edgegroups, namespace: karmada-system }]
---
# Where `karmadactl join` keeps the members' tokens. It may not exist before the first join.
apiVersion: v1
kind: Namespace
metadata: { name: karmada-cluster }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: edgegroups, namespace: karmada-cluster }
rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: edgegroups, namespace: karmada-cluster }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: edgegroups }
subjects: [{ kind: ServiceAccount, name: edgegroups, namespace: karmada-system }]
