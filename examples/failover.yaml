# Moves replicas away from a group while it has fewer Ready nodes than its minReadyNodes.
# Karmada needs --feature-gates=Failover=true and --enable-no-execute-taint-eviction on
# its controller manager, and --allow-no-execute-taint-policy on its webhook.
# Match NodesReady only, never Ready: Ready also turns False when only edgegroups is down.
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterTaintPolicy
metadata:
  name: edgegroups-failover
spec:
  # Every group. Narrow this to leave some sites out.
  targetClusters:
    labelSelector:
      matchExpressions:
        - { key: edgegroups.dev/group, operator: Exists }
  addOnConditions:
    - { conditionType: NodesReady, operator: In, statusValues: ['False'] }
  removeOnConditions:
    - { conditionType: NodesReady, operator: In, statusValues: ['True'] }
  taints:
    - { key: edgegroups.dev/failover, effect: NoExecute }
