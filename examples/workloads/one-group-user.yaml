# The account shop/clerk may use karmadactl to see the pods of "shop" in beijing, and nothing else:
#   karmadactl get pods -n shop --operation-scope members --clusters beijing
apiVersion: v1
kind: ServiceAccount
metadata: { name: clerk, namespace: shop }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: reach-beijing }
rules:
  - { apiGroups: [cluster.karmada.io], resources: [clusters/proxy], resourceNames: [beijing], verbs: ['*'] }
  - { apiGroups: [cluster.karmada.io], resources: [clusters], verbs: [get, list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: reach-beijing }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reach-beijing }
subjects:
  - { kind: ServiceAccount, name: clerk, namespace: shop }
  # Karmada impersonates the account together with its groups.
  - { kind: Group, name: 'system:serviceaccounts' }
  - { kind: Group, name: 'system:serviceaccounts:shop' }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: clerk, namespace: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view }
subjects:
  - { kind: ServiceAccount, name: clerk, namespace: shop }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: clerk, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, name: clerk }
  placement:
    clusterAffinity:
      clusterNames: [beijing]
