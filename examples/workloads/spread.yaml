# Exactly two sites, chosen by free room, each with a full copy.
apiVersion: apps/v1
kind: Deployment
metadata: { name: cache, namespace: shop }
spec:
  replicas: 1
  selector:
    matchLabels: { app: cache }
  template:
    metadata:
      labels: { app: cache }
    spec:
      containers:
        - name: cache
          image: nginx:1.27
          resources:
            requests: { cpu: 100m }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: cache, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: cache }
  placement:
    clusterAffinity:
      labelSelector:
        matchLabels: { tier: store }
    spreadConstraints:
      - { spreadByField: cluster, minGroups: 2, maxGroups: 2 }
