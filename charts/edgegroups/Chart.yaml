apiVersion: v2
name: edgegroups
description: Shows each group of a Kubernetes cluster's nodes to unmodified Karmada as a member cluster
type: application
version: 0.1.0
appVersion: 0.1.0
