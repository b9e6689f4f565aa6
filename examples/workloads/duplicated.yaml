# Two replicas in every store.
apiVersion: apps/v1
kind: Deployment
metadata: { name: till, namespace: shop }
spec:
  replicas: 2
  selector:
    matchLabels: { app: till }
  template:
    metadata:
      labels: { app: till }
    spec:
      containers:
        - name: till
          image: nginx:1.27
          resources:
            requests: { cpu: 100m }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: till, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: till }
  placement:
    clusterAffinity:
      labelSelector:
        matchLabels: { tier: store }
    replicaScheduling: { replicaSchedulingType: Duplicated }
