# Overrides of overlapping groups. A workload in "ai" gets the tag of "gpu", which has the higher priority,
# its own annotation, which nothing else sets, and the mirror of "china" if all its nodes are there.
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata:
  name: china
spec:
  cluster: edge
  nodeSelector:
    matchLabels: { country: china }
  overrides:
    # Hard: binds every group whose nodes are all in this one.
    - name: mirror
      priority: 100
      hard: true
      overriders:
        imageOverrider:
          - { component: Registry, operator: replace, value: mirror.example.com }
    # Soft: only for workloads sent to "china" itself, or to a group that is within it.
    - name: scope
      overriders:
        annotationsOverrider:
          - { operator: add, value: { example.com/scope: country } }
---
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata:
  name: gpu
spec:
  cluster: edge
  nodeSelector:
    matchLabels: { gpu: 'true' }
  overrides:
    - name: tag
      priority: 5
      overriders:
        imageOverrider:
          - { component: Tag, operator: replace, value: cuda }
---
apiVersion: edgegroups.dev/v1alpha1
kind: NodeGroup
metadata:
  name: ai
spec:
  cluster: edge
  nodeSelector:
    matchLabels: { team: ai }
  within: [gpu]
  overrides:
    - name: tag
      priority: 2
      overriders:
        imageOverrider:
          - { component: Tag, operator: replace, value: nightly }
        annotationsOverrider:
          - { operator: add, value: { example.com/team: '{{group}}' } }
