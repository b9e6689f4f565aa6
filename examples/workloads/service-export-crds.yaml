# Karmada schedules a custom resource only to clusters that already report its API. Apply this, and wait
# until `kubectl get cluster hangzhou -o yaml` lists multicluster.x-k8s.io, which takes up to 10 s.
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: { name: multicluster-crds }
spec:
  resourceSelectors:
    - {
        apiVersion: apiextensions.k8s.io/v1,
        kind: CustomResourceDefinition,
        name: serviceexports.multicluster.x-k8s.io,
      }
    - {
        apiVersion: apiextensions.k8s.io/v1,
        kind: CustomResourceDefinition,
        name: serviceimports.multicluster.x-k8s.io,
      }
  placement:
    clusterAffinity:
      clusterNames: [beijing, hangzhou]
