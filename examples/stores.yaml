# One group for each value of the node label "store", and an application for all of them.
# When a new store's first node joins with its label, the store gets a Cluster and the application.
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroupSet
metadata:
  name: stores
spec:
  cluster: edge
  byLabel: store
  namePrefix: store-
  template:
    metadata:
      labels: { tier: shop }
    spec:
      overrides:
        - name: store-name
          kinds: [{ apiVersion: apps/v1, kind: Deployment }]
          overriders:
            argsOverrider:
              - { containerName: till, operator: add, value: ['--store={{group}}'] }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: till
  namespace: default
spec:
  replicas: 1
  selector:
    matchLabels: { app: till }
  template:
    metadata:
      labels: { app: till }
    spec:
      containers:
        - name: till
          image: example.com/till:1.0
          resources:
            requests: { cpu: 100m }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: till
  namespace: default
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: till }
  placement:
    clusterAffinity:
      labelSelector:
        matchLabels: { tier: shop }
    replicaScheduling:
      replicaSchedulingType: Duplicated
