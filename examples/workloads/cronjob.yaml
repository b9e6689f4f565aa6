# A job every minute in every store.
apiVersion: batch/v1
kind: CronJob
metadata: { name: report, namespace: shop }
spec:
  schedule: '* * * * *'
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        metadata:
          labels: { app: report }
        spec:
          restartPolicy: Never
          containers:
            - name: report
              image: nginx:1.27
              resources:
                requests: { cpu: 100m }
              command: [date]
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: report, namespace: shop }
spec:
  resourceSelectors:
    - { apiVersion: batch/v1, kind: CronJob, name: report }
  placement:
    clusterAffinity:
      labelSelector:
        matchLabels: { tier: store }
