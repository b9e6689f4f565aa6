# Generated from src/kube/kinds.ts and src/interpreter/kinds by: npm run generate
#
# Sends Karmada's interpreter calls for these kinds to edgegroups, for every member cluster.
# `edgegroups serve` applies this with its own address and CA in clientConfig.
#
# Karmada has no fallback for a registered pair of kind and operation, so list only those that
# src/interpreter implements. Never add "*" or InterpretComponent: with the feature gate
# MultiplePodTemplatesScheduling, either scales Deployments to zero.
apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterWebhookConfiguration
metadata:
  name: edgegroups
webhooks:
  - name: interpreter.edgegroups.dev
    clientConfig:
      url: https://edgegroups.karmada-system.svc:8443/interpret
    interpreterContextVersions:
      - v1alpha1
    timeoutSeconds: 10
    rules:
      - apiGroups:
          - apps
        apiVersions:
          - v1
        kinds:
          - Deployment
          - StatefulSet
        operations:
          - InterpretReplica
          - ReviseReplica
          - Retain
          - InterpretStatus
          - InterpretHealth
          - AggregateStatus
      - apiGroups:
          - apps
        apiVersions:
          - v1
        kinds:
          - DaemonSet
        operations:
          - InterpretStatus
          - InterpretHealth
          - AggregateStatus
      - apiGroups:
          - batch
        apiVersions:
          - v1
        kinds:
          - Job
        operations:
          - InterpretReplica
          - ReviseReplica
          - Retain
          - InterpretStatus
          - InterpretHealth
          - AggregateStatus
      - apiGroups:
          - ''
        apiVersions:
          - v1
        kinds:
          - Service
        operations:
          - Retain
          - InterpretStatus
          - InterpretHealth
          - AggregateStatus
      - apiGroups:
          - ''
        apiVersions:
          - v1
        kinds:
          - PersistentVolumeClaim
        operations:
          - Retain
          - InterpretHealth
          - AggregateStatus
