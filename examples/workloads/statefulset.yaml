# A StatefulSet in every store. In each, the name "db" reaches that store's own pods.
apiVersion: v1
kind: Service
metadata: { name: db, namespace: shop }
spec:
  clusterIP: None
  selector: { app: db }
  ports:
    - { name: http, port: 80 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db, namespace: shop }
spec:
  replicas: 2
  serviceName: db
  selector:
    matchLabels: { app: db }
  template:
    metadata:
      labels: { app: db }
    spec:
      containers:
        - name: db
          image: nginx:1.27
          resources:
            requests: { cpu: 100m }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: db, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: StatefulSet, name: db }
    - { apiVersion: v1, kind: Service, name: db }
  placement:
    clusterAffinity:
      labelSelector:
        matchLabels: { tier: store }
