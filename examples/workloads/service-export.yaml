# A Service that runs in beijing, and that hangzhou reaches as "derived-prices".
# Apply service-export-crds.yaml first.
apiVersion: apps/v1
kind: Deployment
metadata: { name: prices, namespace: shop }
spec:
  replicas: 2
  selector:
    matchLabels: { app: prices }
  template:
    metadata:
      labels: { app: prices }
    spec:
      containers:
        - name: prices
          image: nginx:1.27
          resources:
            requests: { cpu: 100m }
---
apiVersion: v1
kind: Service
metadata: { name: prices, namespace: shop }
spec:
  selector: { app: prices }
  ports:
    - { name: http, port: 80 }
---
apiVersion: multicluster.x-k8s.io/v1alpha1
kind: ServiceExport
metadata: { name: prices, namespace: shop }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: prices, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: prices }
    - { apiVersion: v1, kind: Service, name: prices }
    - { apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceExport, name: prices }
  placement:
    clusterAffinity:
      clusterNames: [beijing]
---
apiVersion: multicluster.x-k8s.io/v1alpha1
kind: ServiceImport
metadata: { name: prices, namespace: shop }
spec:
  type: ClusterSetIP
  ports:
    - { name: http, port: 80, protocol: TCP }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: prices-import, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceImport, name: prices }
  placement:
    clusterAffinity:
      clusterNames: [hangzhou]
