# One policy for labelled Deployments of every namespace.
apiVersion: apps/v1
kind: Deployment
metadata: { name: audit, namespace: shop, labels: { runs-in: every-store } }
spec:
  replicas: 1
  selector:
    matchLabels: { app: audit }
  template:
    metadata:
      labels: { app: audit }
    spec:
      containers:
        - name: audit
          image: nginx:1.27
          resources:
            requests: { cpu: 100m }
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: { name: every-store }
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, labelSelector: { matchLabels: { runs-in: every-store } } }
  placement:
    clusterAffinity:
      labelSelector:
        matchLabels: { tier: store }
