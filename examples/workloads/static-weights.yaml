# Eight replicas divided 2:1:1.
apiVersion: apps/v1
kind: Deployment
metadata: { name: search, namespace: shop }
spec:
  replicas: 8
  selector:
    matchLabels: { app: search }
  template:
    metadata:
      labels: { app: search }
    spec:
      containers:
        - name: search
          image: nginx:1.27
          resources:
            requests: { cpu: 100m }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: search, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: search }
  placement:
    clusterAffinity:
      labelSelector:
        matchLabels: { tier: store }
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Weighted
      weightPreference:
        staticWeightList:
          - { targetCluster: { clusterNames: [beijing] }, weight: 2 }
          - { targetCluster: { clusterNames: [hangzhou, shanghai] }, weight: 1 }
