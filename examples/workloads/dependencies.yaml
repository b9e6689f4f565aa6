# propagateDeps brings a ConfigMap, a Secret and a claim to each site. Each site gets a claim of its own.
apiVersion: v1
kind: ConfigMap
metadata: { name: stock, namespace: shop }
data: { CURRENCY: CNY }
---
apiVersion: v1
kind: Secret
metadata: { name: stock, namespace: shop }
stringData: { PASSWORD: change-me }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: stock, namespace: shop }
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 1Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: stock, namespace: shop }
spec:
  replicas: 1
  selector:
    matchLabels: { app: stock }
  template:
    metadata:
      labels: { app: stock }
    spec:
      volumes:
        - { name: data, persistentVolumeClaim: { claimName: stock } }
      containers:
        - name: stock
          image: nginx:1.27
          resources:
            requests: { cpu: 100m }
          envFrom:
            - configMapRef: { name: stock }
            - secretRef: { name: stock }
          volumeMounts:
            - { name: data, mountPath: /data }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: stock, namespace: shop }
spec:
  propagateDeps: true
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: stock }
  placement:
    clusterAffinity:
      clusterNames: [beijing, hangzhou]
