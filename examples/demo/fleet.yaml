# A snapshot, for `edgegroups demo`, `serve --snapshot` and `estimate --snapshot`. It is not for kubectl apply.
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata: { name: beijing }
spec:
  cluster: edge
  nodeSelector: { matchLabels: { location: beijing } }
---
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata: { name: hangzhou }
spec:
  cluster: edge
  nodeSelector: { matchLabels: { location: hangzhou } }
---
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata: { name: shanghai }
spec:
  cluster: edge
  nodeSelector: { matchLabels: { location: shanghai } }
---
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata: { name: wuhan }
spec:
  cluster: edge
  nodeSelector: { matchLabels: { location: wuhan } }
---
# The host's objects.
apiVersion: v1
kind: Node
metadata:
  name: bj-1
  labels: { location: beijing, kubernetes.io/hostname: bj-1 }
status:
  allocatable: { cpu: 4, memory: 8Gi, pods: 110 }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Node
metadata:
  name: bj-2
  labels: { location: beijing, kubernetes.io/hostname: bj-2 }
status:
  allocatable: { cpu: 4, memory: 8Gi, pods: 110 }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Node
metadata:
  name: bj-3
  labels: { location: beijing, kubernetes.io/hostname: bj-3 }
status:
  allocatable: { cpu: 4, memory: 8Gi, pods: 110 }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Node
metadata:
  name: hz-1
  labels: { location: hangzhou, kubernetes.io/hostname: hz-1 }
status:
  allocatable: { cpu: 4, memory: 8Gi, pods: 110 }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Node
metadata:
  name: sh-1
  labels: { location: shanghai, kubernetes.io/hostname: sh-1 }
status:
  allocatable: { cpu: 8, memory: 8Gi, pods: 110, example.com/gpu: 2 }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Node
metadata:
  name: sh-2
  labels: { location: shanghai, kubernetes.io/hostname: sh-2 }
status:
  allocatable: { cpu: 2, memory: 8Gi, pods: 110 }
  conditions: [{ type: Ready, status: 'True' }]
---
apiVersion: v1
kind: Node
metadata:
  name: wh-1
  labels: { location: wuhan, kubernetes.io/hostname: wh-1 }
spec:
  taints: [{ key: node.kubernetes.io/unreachable, effect: NoSchedule }]
status:
  allocatable: { cpu: 4, memory: 8Gi, pods: 110 }
  conditions: [{ type: Ready, status: Unknown }]
---
apiVersion: v1
kind: Pod
metadata: { name: proxy, namespace: kube-system }
spec:
  nodeName: sh-2
  containers:
    - name: proxy
      image: nginx:1.27
      ports: [{ containerPort: 80, hostPort: 8080 }]
      resources: { requests: { cpu: 1 } }
status: { phase: Running }
---
# Workloads, as they are in Karmada.
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, namespace: shop, generation: 1 }
spec:
  replicas: 25
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - name: web
          image: nginx:1.27
          resources: { requests: { cpu: 500m } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: ingress, namespace: shop, generation: 1 }
spec:
  replicas: 3
  selector: { matchLabels: { app: ingress } }
  template:
    metadata: { labels: { app: ingress } }
    spec:
      containers:
        - name: ingress
          image: nginx:1.27
          ports: [{ containerPort: 80, hostPort: 8080 }]
          resources: { requests: { cpu: 100m } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: vision, namespace: shop, generation: 1 }
spec:
  replicas: 1
  selector: { matchLabels: { app: vision } }
  template:
    metadata: { labels: { app: vision } }
    spec:
      containers:
        - name: vision
          image: nginx:1.27
          resources: { limits: { memory: 2Gi, example.com/gpu: 1 } }
