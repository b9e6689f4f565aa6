# An application's own OverridePolicy: another image tag in one site.
apiVersion: apps/v1
kind: Deployment
metadata: { name: menu, namespace: shop }
spec:
  replicas: 1
  selector:
    matchLabels: { app: menu }
  template:
    metadata:
      labels: { app: menu }
    spec:
      containers:
        - name: menu
          image: nginx:1.27
          resources:
            requests: { cpu: 100m }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: menu, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: menu }
  placement:
    clusterAffinity:
      clusterNames: [beijing, hangzhou]
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: { name: menu, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: menu }
  overrideRules:
    - targetCluster: { clusterNames: [hangzhou] }
      overriders:
        imageOverrider:
          - { component: Tag, operator: replace, value: '1.28' }
