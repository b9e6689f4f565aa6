# Generated from src/api/crds.ts by: npm run generate
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodegroups.edgegroups.dev
spec:
  group: edgegroups.dev
  scope: Cluster
  names:
    kind: NodeGroup
    plural: nodegroups
    singular: nodegroup
    categories:
      - edgegroups
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Host
          type: string
          jsonPath: .spec.cluster
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Nodes
          type: integer
          jsonPath: .status.nodes
        - name: Ready-Nodes
          type: integer
          jsonPath: .status.readyNodes
        - name: Free-CPU
          type: string
          jsonPath: .status.free.cpu
        - name: Free-Memory
          type: string
          jsonPath: .status.free.memory
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
          priority: 1
        - name: Overrides-Valid
          type: string
          jsonPath: .status.conditions[?(@.type=="OverridesValid")].status
          priority: 1
        - name: Stray-Pods
          type: integer
          jsonPath: .status.strayPods
          priority: 1
        - name: Mode
          type: string
          jsonPath: .spec.syncMode
          priority: 1
        - name: On-Delete
          type: string
          jsonPath: .spec.deletionPolicy
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties: {}
            spec:
              type: object
              properties:
                cluster:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot be changed
                  description: "The host: the Cluster that the nodes belong to. Can't be changed."
                nodeSelector:
                  description: Selects nodes by label. {} selects all the host's nodes.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that a node must have.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      x-kubernetes-validations:
                        - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          message: every key must be a label key, such as tier or example.com/site
                        - rule: self.all(key, !key.startsWith('group.edgegroups.dev/'))
                          message: 'cannot select on group.edgegroups.dev/ labels: use within'
                      maxProperties: 64
                    matchExpressions:
                      description: Tests that a node must all pass.
                      maxItems: 64
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            x-kubernetes-validations:
                              - rule: "!self.startsWith('group.edgegroups.dev/')"
                                message: 'cannot select on group.edgegroups.dev/ labels: use within'
                            description: The label to test.
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            description: How to test it.
                          values:
                            description: The values for In and NotIn.
                            maxItems: 10000
                            type: array
                            items:
                              type: string
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                        required:
                          - key
                          - operator
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() > 0)
                            message: In and NotIn need values; Exists and DoesNotExist take none
                nodeNames:
                  description: Nodes that belong whether or not nodeSelector matches them.
                  maxItems: 10000
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 253
                nodeAnnotations:
                  description: Annotations that a node must also have for nodeSelector to match it.
                  type: object
                  additionalProperties:
                    type: string
                  x-kubernetes-validations:
                    - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      message: every key must be a label key, such as tier or example.com/site
                  maxProperties: 64
                within:
                  description: Keep only nodes that are in all these groups of the same host, and inherit their overrides.
                  maxItems: 16
                  type: array
                  items:
                    type: string
                    maxLength: 48
                    pattern: ^[a-z0-9]+(-[a-z0-9]+)*$
                tolerations:
                  description: Added to the group's pods.
                  maxItems: 64
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        description: The taint's key. Empty, with Exists, means every taint.
                        type: string
                        maxLength: 317
                      operator:
                        description: Equal, the default, also compares the value.
                        type: string
                        enum:
                          - Equal
                          - Exists
                      value:
                        description: The taint's value.
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      effect:
                        description: The taint's effect. Empty means all.
                        type: string
                        enum:
                          - ''
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                      tolerationSeconds:
                        description: 'How long a pod stays under NoExecute. Unset: for ever.'
                        type: integer
                        format: int64
                    x-kubernetes-validations:
                      - rule: "has(self.operator) && self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key) && self.key != ''"
                        message: Exists takes no value, and Equal needs a key
                      - rule: "!has(self.key) || self.key == '' || self.key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')"
                        message: key must be a taint key, such as example.com/edge
                      - rule: "!has(self.tolerationSeconds) || has(self.effect) && self.effect == 'NoExecute'"
                        message: tolerationSeconds needs the effect NoExecute
                provider:
                  description: Copied to the Cluster.
                  type: string
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                region:
                  description: Copied to the Cluster.
                  type: string
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                zones:
                  description: Copied to the Cluster.
                  maxItems: 64
                  type: array
                  items:
                    type: string
                    maxLength: 63
                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                minReadyNodes:
                  default: 1
                  description: With fewer Ready nodes, the Cluster gets a NoSchedule taint and NodesReady=False. Default 1.
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                deletionPolicy:
                  default: Retain
                  description: Retain, the default, leaves a deleted group's workloads and volumes. Delete removes them.
                  type: string
                  enum:
                    - Retain
                    - Delete
                syncMode:
                  default: Push
                  description: Push, the default, has Karmada call the gateway. Pull runs a karmada-agent. Can't be changed.
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot be changed
                  type: string
                  enum:
                    - Push
                    - Pull
                overrides:
                  description: Changes to what Karmada sends to the group.
                  maxItems: 64
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        description: Unique in its group.
                      priority:
                        default: 0
                        description: Where two overrides set one field, the higher wins.
                        type: integer
                        minimum: -2147483648
                        maximum: 2147483647
                      hard:
                        default: false
                        description: Also binds every other group whose nodes are all in this one.
                        type: boolean
                      kinds:
                        description: What it applies to. Empty means the workload kinds.
                        maxItems: 64
                        type: array
                        items:
                          type: object
                          properties:
                            apiVersion:
                              type: string
                              maxLength: 317
                              pattern: ^([a-z0-9.-]+[/])?[a-z0-9-]+$
                              description: Such as apps/v1.
                            kind:
                              type: string
                              maxLength: 63
                              pattern: ^[A-Z][A-Za-z0-9-]*$
                              description: Such as Deployment.
                          required:
                            - apiVersion
                            - kind
                      overriders:
                        type: object
                        properties:
                          imageOverrider:
                            description: Edits of containers' images.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                predicate:
                                  description: 'Which image. Unset: that of every container, init containers excepted.'
                                  type: object
                                  properties:
                                    path:
                                      type: string
                                      maxLength: 1024
                                      pattern: ^[/]
                                      description: The path of one image field.
                                  required:
                                    - path
                                component:
                                  type: string
                                  enum:
                                    - Registry
                                    - Repository
                                    - Tag
                                  description: Which part of the image.
                                operator:
                                  type: string
                                  enum:
                                    - add
                                    - remove
                                    - replace
                                  description: What to do.
                                value:
                                  description: The new part, or for add the text to append.
                                  type: string
                                  maxLength: 512
                              required:
                                - component
                                - operator
                              x-kubernetes-validations:
                                - rule: self.operator == 'remove' || has(self.value) && self.value != ''
                                  message: add and replace need a value
                          commandOverrider:
                            description: Edits of a container's command.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  description: Which container.
                                operator:
                                  type: string
                                  enum:
                                    - add
                                    - remove
                                  description: Append the words, or take them out.
                                value:
                                  description: The words.
                                  maxItems: 256
                                  type: array
                                  items:
                                    type: string
                              required:
                                - containerName
                                - operator
                          argsOverrider:
                            description: Edits of a container's args.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  description: Which container.
                                operator:
                                  type: string
                                  enum:
                                    - add
                                    - remove
                                  description: Append the words, or take them out.
                                value:
                                  description: The words.
                                  maxItems: 256
                                  type: array
                                  items:
                                    type: string
                              required:
                                - containerName
                                - operator
                          labelsOverrider:
                            description: Edits of the object's own labels.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                operator:
                                  type: string
                                  enum:
                                    - add
                                    - remove
                                    - replace
                                  description: What to do.
                                value:
                                  type: object
                                  additionalProperties:
                                    type: string
                                  x-kubernetes-validations:
                                    - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                      message: every key must be a label key, such as tier or example.com/site
                                  maxProperties: 64
                                  description: The keys, and their new values.
                              required:
                                - operator
                                - value
                          annotationsOverrider:
                            description: Edits of the object's own annotations.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                operator:
                                  type: string
                                  enum:
                                    - add
                                    - remove
                                    - replace
                                  description: What to do.
                                value:
                                  type: object
                                  additionalProperties:
                                    type: string
                                  x-kubernetes-validations:
                                    - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                      message: every key must be a label key, such as tier or example.com/site
                                  maxProperties: 64
                                  description: The keys, and their new values.
                              required:
                                - operator
                                - value
                          fieldOverrider:
                            description: Edits inside JSON or YAML that a string field holds.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                fieldPath:
                                  type: string
                                  maxLength: 1024
                                  pattern: ^[/]
                                  description: The path of a string that holds a document.
                                json:
                                  description: Edits, if the document is JSON.
                                  maxItems: 64
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      subPath:
                                        type: string
                                        maxLength: 1024
                                        pattern: ^[/]
                                        description: The path inside the document.
                                      operator:
                                        type: string
                                        enum:
                                          - add
                                          - remove
                                          - replace
                                        description: What to do.
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                        description: Any JSON. Not for remove.
                                    required:
                                      - subPath
                                      - operator
                                yaml:
                                  description: Edits, if the document is YAML.
                                  maxItems: 64
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      subPath:
                                        type: string
                                        maxLength: 1024
                                        pattern: ^[/]
                                        description: The path inside the document.
                                      operator:
                                        type: string
                                        enum:
                                          - add
                                          - remove
                                          - replace
                                        description: What to do.
                                      value:
                                        x-kubernetes-preserve-unknown-fields: true
                                        description: Any JSON. Not for remove.
                                    required:
                                      - subPath
                                      - operator
                              required:
                                - fieldPath
                              x-kubernetes-validations:
                                - rule: (has(self.json) && self.json.size() > 0) != (has(self.yaml) && self.yaml.size() > 0)
                                  message: needs either json or yaml
                          plaintext:
                            description: JSON Patch operations.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                path:
                                  type: string
                                  maxLength: 1024
                                  pattern: ^[/]
                                  description: The path of the field.
                                operator:
                                  type: string
                                  enum:
                                    - add
                                    - remove
                                    - replace
                                  description: What to do.
                                value:
                                  x-kubernetes-preserve-unknown-fields: true
                                  description: Any JSON. Not for remove.
                              required:
                                - path
                                - operator
                        description: Karmada's overriders. {{group}} in a value stands for the group's name.
                    required:
                      - name
                      - overriders
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
              required:
                - cluster
              description: Which nodes belong, and how Karmada sees them.
            status:
              description: What the controller last saw.
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  format: int64
                nodes:
                  description: How many nodes the group has.
                  type: integer
                  format: int64
                readyNodes:
                  description: How many of them are Ready.
                  type: integer
                  format: int64
                strayPods:
                  description: How many of the group's pods are on nodes that have left it.
                  type: integer
                  format: int64
                allocatable:
                  description: The resources of the nodes that are Ready and not cordoned.
                  type: object
                  additionalProperties:
                    type: string
                free:
                  description: Allocatable, less what the pods on those nodes request.
                  type: object
                  additionalProperties:
                    type: string
                conditions:
                  description: Ready and OverridesValid.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        description: True, False or Unknown.
                      reason:
                        type: string
                        description: The cause in one word, for programs.
                      message:
                        type: string
                        description: The cause, for people.
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When status last changed.
                      observedGeneration:
                        description: The generation that was judged.
                        type: integer
                        format: int64
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                blockedKinds:
                  description: 'While OverridesValid is False: the kinds that the gateway refuses to create or change.'
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        maxLength: 317
                        pattern: ^([a-z0-9.-]+[/])?[a-z0-9-]+$
                        description: Such as apps/v1.
                      kind:
                        type: string
                        maxLength: 63
                        pattern: ^[A-Z][A-Za-z0-9-]*$
                        description: Such as Deployment.
                    required:
                      - apiVersion
                      - kind
          required:
            - spec
          x-kubernetes-validations:
            - rule: self.metadata.name.size() <= 48 && self.metadata.name.matches('^[a-z0-9]+(-[a-z0-9]+)*$')
              message: metadata.name must be at most 48 lower-case letters, digits and single hyphens between them
            - rule: self.metadata.name != self.spec.cluster
              message: a group cannot have its host's name
            - rule: '!has(self.spec.within) || !(self.metadata.name in self.spec.within)'
              message: a group cannot be within itself
            - rule: has(self.spec.nodeSelector) || has(self.spec.nodeNames) || has(self.spec.nodeAnnotations) || has(self.spec.within)
              message: spec needs nodeSelector, nodeNames, nodeAnnotations or within
          description: Some of a cluster's nodes, which Karmada sees as a member cluster of the same name.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodegroupsets.edgegroups.dev
spec:
  group: edgegroups.dev
  scope: Cluster
  names:
    kind: NodeGroupSet
    plural: nodegroupsets
    singular: nodegroupset
    categories:
      - edgegroups
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Host
          type: string
          jsonPath: .spec.cluster
        - name: Label
          type: string
          jsonPath: .spec.byLabel
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Groups
          type: integer
          jsonPath: .status.groups
        - name: Ready-Groups
          type: integer
          jsonPath: .status.readyGroups
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties: {}
            spec:
              type: object
              properties:
                cluster:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot be changed
                  description: "The host: the Cluster that the nodes belong to. Can't be changed."
                byLabel:
                  type: string
                  maxLength: 317
                  pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                  x-kubernetes-validations:
                    - rule: "!self.startsWith('group.edgegroups.dev/')"
                      message: 'cannot select on group.edgegroups.dev/ labels: use within'
                    - rule: self == oldSelf
                      message: cannot be changed
                  description: The node label whose values each get a group. Can't be changed.
                nodeSelector:
                  description: Leaves out the nodes that it does not match.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that a node must have.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      x-kubernetes-validations:
                        - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                          message: every key must be a label key, such as tier or example.com/site
                        - rule: self.all(key, !key.startsWith('group.edgegroups.dev/'))
                          message: 'cannot select on group.edgegroups.dev/ labels: use within'
                      maxProperties: 64
                    matchExpressions:
                      description: Tests that a node must all pass.
                      maxItems: 64
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            x-kubernetes-validations:
                              - rule: "!self.startsWith('group.edgegroups.dev/')"
                                message: 'cannot select on group.edgegroups.dev/ labels: use within'
                            description: The label to test.
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            description: How to test it.
                          values:
                            description: The values for In and NotIn.
                            maxItems: 10000
                            type: array
                            items:
                              type: string
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                        required:
                          - key
                          - operator
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() > 0)
                            message: In and NotIn need values; Exists and DoesNotExist take none
                namePrefix:
                  default: ''
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot be changed
                  description: Put before the label's value to name a group. Can't be changed.
                  type: string
                  maxLength: 32
                  pattern: ^([a-z0-9]+(-[a-z0-9]+)*-?)?$
                template:
                  description: What every group of the set has.
                  type: object
                  properties:
                    metadata:
                      description: Each group's metadata.
                      type: object
                      properties:
                        labels:
                          description: Labels of each group, and so of its Cluster.
                          type: object
                          additionalProperties:
                            type: string
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          x-kubernetes-validations:
                            - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                              message: every key must be a label key, such as tier or example.com/site
                          maxProperties: 64
                        annotations:
                          description: Annotations of each group.
                          type: object
                          additionalProperties:
                            type: string
                          x-kubernetes-validations:
                            - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                              message: every key must be a label key, such as tier or example.com/site
                          maxProperties: 64
                    spec:
                      description: Each group's spec, but for its host and nodes.
                      type: object
                      properties:
                        nodeAnnotations:
                          description: Annotations that a node must also have for nodeSelector to match it.
                          type: object
                          additionalProperties:
                            type: string
                          x-kubernetes-validations:
                            - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                              message: every key must be a label key, such as tier or example.com/site
                          maxProperties: 64
                        within:
                          description: Keep only nodes that are in all these groups of the same host, and inherit their overrides.
                          maxItems: 16
                          type: array
                          items:
                            type: string
                            maxLength: 48
                            pattern: ^[a-z0-9]+(-[a-z0-9]+)*$
                        tolerations:
                          description: Added to the group's pods.
                          maxItems: 64
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                description: The taint's key. Empty, with Exists, means every taint.
                                type: string
                                maxLength: 317
                              operator:
                                description: Equal, the default, also compares the value.
                                type: string
                                enum:
                                  - Equal
                                  - Exists
                              value:
                                description: The taint's value.
                                type: string
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                              effect:
                                description: The taint's effect. Empty means all.
                                type: string
                                enum:
                                  - ''
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                              tolerationSeconds:
                                description: 'How long a pod stays under NoExecute. Unset: for ever.'
                                type: integer
                                format: int64
                            x-kubernetes-validations:
                              - rule: "has(self.operator) && self.operator == 'Exists' ? !has(self.value) || self.value == '' : has(self.key) && self.key != ''"
                                message: Exists takes no value, and Equal needs a key
                              - rule: "!has(self.key) || self.key == '' || self.key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')"
                                message: key must be a taint key, such as example.com/edge
                              - rule: "!has(self.tolerationSeconds) || has(self.effect) && self.effect == 'NoExecute'"
                                message: tolerationSeconds needs the effect NoExecute
                        provider:
                          description: Copied to the Cluster.
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                        region:
                          description: Copied to the Cluster.
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                        zones:
                          description: Copied to the Cluster.
                          maxItems: 64
                          type: array
                          items:
                            type: string
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                        minReadyNodes:
                          description: With fewer Ready nodes, the Cluster gets a NoSchedule taint and NodesReady=False. Default 1.
                          type: integer
                          minimum: 0
                          maximum: 2147483647
                        deletionPolicy:
                          description: Retain, the default, leaves a deleted group's workloads and volumes. Delete removes them.
                          type: string
                          enum:
                            - Retain
                            - Delete
                        syncMode:
                          description: Push, the default, has Karmada call the gateway. Pull runs a karmada-agent. Can't be changed.
                          type: string
                          enum:
                            - Push
                            - Pull
                        overrides:
                          description: Changes to what Karmada sends to the group.
                          maxItems: 64
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                description: Unique in its group.
                              priority:
                                default: 0
                                description: Where two overrides set one field, the higher wins.
                                type: integer
                                minimum: -2147483648
                                maximum: 2147483647
                              hard:
                                default: false
                                description: Also binds every other group whose nodes are all in this one.
                                type: boolean
                              kinds:
                                description: What it applies to. Empty means the workload kinds.
                                maxItems: 64
                                type: array
                                items:
                                  type: object
                                  properties:
                                    apiVersion:
                                      type: string
                                      maxLength: 317
                                      pattern: ^([a-z0-9.-]+[/])?[a-z0-9-]+$
                                      description: Such as apps/v1.
                                    kind:
                                      type: string
                                      maxLength: 63
                                      pattern: ^[A-Z][A-Za-z0-9-]*$
                                      description: Such as Deployment.
                                  required:
                                    - apiVersion
                                    - kind
                              overriders:
                                type: object
                                properties:
                                  imageOverrider:
                                    description: Edits of containers' images.
                                    maxItems: 64
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        predicate:
                                          description: 'Which image. Unset: that of every container, init containers excepted.'
                                          type: object
                                          properties:
                                            path:
                                              type: string
                                              maxLength: 1024
                                              pattern: ^[/]
                                              description: The path of one image field.
                                          required:
                                            - path
                                        component:
                                          type: string
                                          enum:
                                            - Registry
                                            - Repository
                                            - Tag
                                          description: Which part of the image.
                                        operator:
                                          type: string
                                          enum:
                                            - add
                                            - remove
                                            - replace
                                          description: What to do.
                                        value:
                                          description: The new part, or for add the text to append.
                                          type: string
                                          maxLength: 512
                                      required:
                                        - component
                                        - operator
                                      x-kubernetes-validations:
                                        - rule: self.operator == 'remove' || has(self.value) && self.value != ''
                                          message: add and replace need a value
                                  commandOverrider:
                                    description: Edits of a container's command.
                                    maxItems: 64
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        containerName:
                                          type: string
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          description: Which container.
                                        operator:
                                          type: string
                                          enum:
                                            - add
                                            - remove
                                          description: Append the words, or take them out.
                                        value:
                                          description: The words.
                                          maxItems: 256
                                          type: array
                                          items:
                                            type: string
                                      required:
                                        - containerName
                                        - operator
                                  argsOverrider:
                                    description: Edits of a container's args.
                                    maxItems: 64
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        containerName:
                                          type: string
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          description: Which container.
                                        operator:
                                          type: string
                                          enum:
                                            - add
                                            - remove
                                          description: Append the words, or take them out.
                                        value:
                                          description: The words.
                                          maxItems: 256
                                          type: array
                                          items:
                                            type: string
                                      required:
                                        - containerName
                                        - operator
                                  labelsOverrider:
                                    description: Edits of the object's own labels.
                                    maxItems: 64
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        operator:
                                          type: string
                                          enum:
                                            - add
                                            - remove
                                            - replace
                                          description: What to do.
                                        value:
                                          type: object
                                          additionalProperties:
                                            type: string
                                          x-kubernetes-validations:
                                            - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                              message: every key must be a label key, such as tier or example.com/site
                                          maxProperties: 64
                                          description: The keys, and their new values.
                                      required:
                                        - operator
                                        - value
                                  annotationsOverrider:
                                    description: Edits of the object's own annotations.
                                    maxItems: 64
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        operator:
                                          type: string
                                          enum:
                                            - add
                                            - remove
                                            - replace
                                          description: What to do.
                                        value:
                                          type: object
                                          additionalProperties:
                                            type: string
                                          x-kubernetes-validations:
                                            - rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                              message: every key must be a label key, such as tier or example.com/site
                                          maxProperties: 64
                                          description: The keys, and their new values.
                                      required:
                                        - operator
                                        - value
                                  fieldOverrider:
                                    description: Edits inside JSON or YAML that a string field holds.
                                    maxItems: 64
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        fieldPath:
                                          type: string
                                          maxLength: 1024
                                          pattern: ^[/]
                                          description: The path of a string that holds a document.
                                        json:
                                          description: Edits, if the document is JSON.
                                          maxItems: 64
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              subPath:
                                                type: string
                                                maxLength: 1024
                                                pattern: ^[/]
                                                description: The path inside the document.
                                              operator:
                                                type: string
                                                enum:
                                                  - add
                                                  - remove
                                                  - replace
                                                description: What to do.
                                              value:
                                                x-kubernetes-preserve-unknown-fields: true
                                                description: Any JSON. Not for remove.
                                            required:
                                              - subPath
                                              - operator
                                        yaml:
                                          description: Edits, if the document is YAML.
                                          maxItems: 64
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              subPath:
                                                type: string
                                                maxLength: 1024
                                                pattern: ^[/]
                                                description: The path inside the document.
                                              operator:
                                                type: string
                                                enum:
                                                  - add
                                                  - remove
                                                  - replace
                                                description: What to do.
                                              value:
                                                x-kubernetes-preserve-unknown-fields: true
                                                description: Any JSON. Not for remove.
                                            required:
                                              - subPath
                                              - operator
                                      required:
                                        - fieldPath
                                      x-kubernetes-validations:
                                        - rule: (has(self.json) && self.json.size() > 0) != (has(self.yaml) && self.yaml.size() > 0)
                                          message: needs either json or yaml
                                  plaintext:
                                    description: JSON Patch operations.
                                    maxItems: 64
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        path:
                                          type: string
                                          maxLength: 1024
                                          pattern: ^[/]
                                          description: The path of the field.
                                        operator:
                                          type: string
                                          enum:
                                            - add
                                            - remove
                                            - replace
                                          description: What to do.
                                        value:
                                          x-kubernetes-preserve-unknown-fields: true
                                          description: Any JSON. Not for remove.
                                      required:
                                        - path
                                        - operator
                                description: Karmada's overriders. {{group}} in a value stands for the group's name.
                            required:
                              - name
                              - overriders
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys:
                            - name
              required:
                - cluster
                - byLabel
              description: Which groups to make.
            status:
              description: What the controller last saw.
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  format: int64
                groups:
                  description: How many groups the set has.
                  type: integer
                  format: int64
                readyGroups:
                  description: How many of them are Ready.
                  type: integer
                  format: int64
                conditions:
                  description: 'Ready: whether every value of the label has its group.'
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        description: True, False or Unknown.
                      reason:
                        type: string
                        description: The cause in one word, for programs.
                      message:
                        type: string
                        description: The cause, for people.
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When status last changed.
                      observedGeneration:
                        description: The generation that was judged.
                        type: integer
                        format: int64
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
          required:
            - spec
          x-kubernetes-validations:
            - rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
              message: metadata.name must be a DNS label
            - rule: "(has(self.spec.template) && has(self.spec.template.spec) && has(self.spec.template.spec.syncMode) ? self.spec.template.spec.syncMode : 'Push') == (has(oldSelf.spec.template) && has(oldSelf.spec.template.spec) && has(oldSelf.spec.template.spec.syncMode) ? oldSelf.spec.template.spec.syncMode : 'Push')"
              message: spec.template.spec.syncMode cannot be changed
          description: Makes one NodeGroup for each value of a node label.
