# What `edgegroups serve` may do in Karmada's API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: edgegroups
rules: []
