# Prometheus alert rules. They expect the job label "edgegroups".
groups:
  - name: edgegroups
    rules:
      - alert: EdgegroupsDown
        expr: absent(up{job="edgegroups"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica is up. Karmada cannot deliver changes to the hooked kinds in any cluster.
      - alert: EdgegroupsNoLeader
        expr: sum by (namespace) (edgegroups_leader) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: No replica runs the controller, so changes to nodes and groups wait.
      - alert: EdgegroupsCacheStale
        expr: max by (api) (edgegroups_cache_age_seconds) > 120
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'The API server of {{ $labels.api }} cannot be watched.'
      - alert: EdgegroupsHookErrors
        expr: sum by (kind, operation) (rate(edgegroups_interpreter_errors_total[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.operation }} keeps failing for a {{ $labels.kind }}. The log names the object.'
      - alert: EdgegroupsHooksSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(edgegroups_interpreter_request_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One hook call in a hundred takes over 250 ms. Give the pods more CPU, or shard the hosts.
      - alert: EdgegroupsEstimatesUnanswered
        expr: sum by (cause) (rate(edgegroups_estimator_unanswered_total{cause!="unknown_cluster"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Estimates get -1 ({{ $labels.cause }}), so Karmada divides by rough totals.'
      - alert: EdgegroupsGatewayErrors
        expr: sum(rate(edgegroups_gateway_requests_total{code=~"5.."}[5m])) / sum(rate(edgegroups_gateway_requests_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of the gateway's requests fail. Run edgegroups doctor.
      - alert: EdgegroupsReconcileErrors
        expr: sum by (queue) (rate(edgegroups_controller_reconciles_total{result="error"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Reconciling a {{ $labels.queue }} keeps failing. The log of the leader names it.'
      - alert: EdgegroupsCertificateExpiring
        expr: min(edgegroups_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: The serving certificate expires within two weeks.
      - alert: EdgegroupsCertificateUnusable
        expr: sum(rate(edgegroups_certificate_reload_failures_total[2m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The certificate files are unusable. The last good pair is in use, but a new pod will not start.
      - alert: EdgegroupsSiteOffline
        expr: max by (group) (edgegroups_group_nodes{ready="true"}) == 0 and max by (group) (edgegroups_group_nodes{ready="false"}) > 0
        for: 15m
        labels: { severity: info }
        annotations:
          summary: 'No node of {{ $labels.group }} is Ready.'
