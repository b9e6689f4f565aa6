# Install into the namespace in which Karmada runs: its Secrets are there, and its certificate
# names only Services of that namespace.

image:
  repository: edgegroups
  tag: '' # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

karmada:
  # What installed Karmada: karmadactl, helm or operator. It decides which Secrets are used.
  installer: karmadactl
  # The Helm release, or the operator's Karmada object.
  name: karmada
  # An administrator's kubeconfig, in place of the installer's. Only the init container and the
  # uninstall Job see it.
  kubeconfig: { secretName: '', key: '' }
  # karmada-scheduler's --scheduler-estimator-service-namespace, inside Karmada's API server.
  namespace: karmada-system

tls:
  # karmada: the installer's own certificate. secret: secretName, with tls.crt, tls.key and ca.crt.
  # certManager: a Certificate from issuerRef. karmada-scheduler must trust the issuing CA, and hold
  # a client certificate from it.
  source: karmada
  secretName: ''
  issuerRef: {} # such as { kind: Issuer, name: karmada-ca }

# The name by which Karmada, and any Pull member, reaches this service. By default the Service's.
advertiseHost: ''
# A label selector: serve only the hosts whose Cluster matches it.
hosts: ''
# Replace the stock estimator of every Push cluster.
estimateAllClusters: false
# For Pull mode: the name of the cluster that this release runs in, and serves alone.
localHost: ''
agent:
  # The karmada-agent image, of Karmada's own version.
  image: ''
  # A Secret with the agents' kubeconfig for Karmada, under the key kubeconfig.
  kubeconfigSecret: edgegroups-agent
# A ConfigMap with placement rules of your own, and the keys to load from it.
rules: { configMap: '', files: [] }
logLevel: info
extraArgs: []

replicas: 2
resources:
  requests: { cpu: 200m, memory: 256Mi }
priorityClassName: ''
nodeSelector: {}
tolerations: []
podAnnotations: {}

service:
  type: ClusterIP
  annotations: {}

networkPolicy:
  enabled: true
  # Who may call the hooks, the estimator and the gateway, beside the pods of this namespace.
  # Add the addresses of Pull members here.
  from: []
  # Who may read the metrics.
  metricsFrom:
    - namespaceSelector: {}

monitoring:
  # A PodMonitor and a PrometheusRule, for the Prometheus operator.
  prometheus: false
  # A ConfigMap for Grafana's dashboard sidecar.
  grafana: false
  labels: {}
