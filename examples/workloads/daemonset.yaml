# One pod on each node of two sites, and none elsewhere.
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: agent, namespace: shop }
spec:
  selector:
    matchLabels: { app: agent }
  template:
    metadata:
      labels: { app: agent }
    spec:
      containers:
        - name: agent
          image: nginx:1.27
          resources:
            requests: { cpu: 100m }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: agent, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: DaemonSet, name: agent }
  placement:
    clusterAffinity:
      clusterNames: [beijing, hangzhou]
