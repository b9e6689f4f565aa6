# As few sites as possible: the one with the most room is filled first.
apiVersion: apps/v1
kind: Deployment
metadata: { name: batch, namespace: shop }
spec:
  replicas: 5
  selector:
    matchLabels: { app: batch }
  template:
    metadata:
      labels: { app: batch }
    spec:
      containers:
        - name: batch
          image: nginx:1.27
          resources:
            requests: { cpu: 100m }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: batch, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: batch }
  placement:
    clusterAffinity:
      labelSelector:
        matchLabels: { tier: store }
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Aggregated
