# The CRD's schema. tests/cluster/test_crd.py holds it to the policy parser.
# A list has maxItems only where the API server needs that to bound the cost of a CEL rule.
description: Says which fields of which objects are protected, from whom, and what happens to a write that breaks that.
type: object
required: [spec]
properties:
  apiVersion: {type: string}
  kind: {type: string}
  metadata: {type: object}
  spec:
    description: The policy.
    type: object
    required: [match, rules]
    properties:
      action:
        description: >-
          What a violation gets. Audit logs it. Warn also warns the client. Strip puts the old values back, and lets
          the rest of the write through. Deny refuses the whole write.
        type: string
        enum: [Audit, Warn, Strip, Deny]
        default: Audit
      match:
        description: The objects that the policy covers. All the criteria given must hold.
        type: object
        required: [resources]
        properties:
          resources:
            description: >-
              Resources as kubectl spells them, in the plural and with their group: namespaces, deployments.apps.
              Their subresources are implied.
            type: array
            minItems: 1
            maxItems: 1000
            items:
              type: string
              maxLength: 317
              x-kubernetes-validations:
                - rule: self.matches('^[a-z]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                  message: write the plural in lower case, then the group, as in deployments.apps; no wildcard or subresource
                # A custom resource's group may start with what looks like a version, as v1.edp.epam.com does.
                - rule: "!self.matches('^[^.]*[.]v[0-9]+((alpha|beta)[0-9]+)?([.][^.]*)?$')"
                  message: leave the version out, as in deployments.apps
                # A custom resource's group has a dot, so what has fewer than two must be built in.
                - rule: >-
                    self.matches('[.].*[.]|[*/A-Z]') || self in ['configmaps', 'endpoints', 'events', 'limitranges',
                    'namespaces', 'nodes', 'persistentvolumeclaims', 'persistentvolumes', 'pods', 'podtemplates',
                    'replicationcontrollers', 'resourcequotas', 'secrets', 'serviceaccounts', 'services',
                    'controllerrevisions.apps', 'daemonsets.apps', 'deployments.apps', 'replicasets.apps',
                    'statefulsets.apps', 'horizontalpodautoscalers.autoscaling', 'cronjobs.batch', 'jobs.batch',
                    'poddisruptionbudgets.policy']
                  message: unknown resource; write the plural and its whole group, as in deployments.apps
                - rule: >-
                    !(self in ['events', 'events.events.k8s.io', 'leases.coordination.k8s.io',
                    'ownershippolicies.fieldkeeper.dev', 'ownershipreports.fieldkeeper.dev',
                    'clusterownershipreports.fieldkeeper.dev']
                    || self.matches('^(mutating|validating)(webhookconfigurations|admissionpolic(ies|ybindings))[.]admissionregistration[.]k8s[.]io$'))
                  message: a policy may not cover leases, events, admission configuration or Fieldkeeper's own resources
          names:
            description: Only objects with one of these names. Globs.
            <<: &texts
              type: array
              items: &text {type: string, minLength: 1, maxLength: 1024}
          namespaces:
            description: Only objects in one of these namespaces. Globs. kube-system is covered only if it is named.
            <<: &namespaces
              type: array
              items: {<<: *text, pattern: '^[-a-z0-9*]+$'}
          excludeNamespaces:
            description: No objects in these namespaces. Globs.
            <<: *namespaces
          objectSelector:
            description: Only objects whose labels match, before or after the write. It cannot see a write to /scale.
            <<: &selector
              type: object
              x-kubernetes-map-type: atomic
              properties:
                matchLabels:
                  description: Labels that must have these values.
                  type: object
                  maxProperties: 1000
                  x-kubernetes-validations:
                    - rule: self.all(key, key.matches('^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9][-A-Za-z0-9_.]*$'))
                      message: each key must be that of a label; a selector takes no globs
                  additionalProperties: &value
                    type: string
                    pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$'
                matchExpressions:
                  description: Requirements that must all hold.
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    required: [key, operator]
                    properties:
                      key:
                        description: The label's key.
                        type: string
                        maxLength: 317
                        pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
                      operator:
                        description: How the label relates to the values.
                        type: string
                        enum: [In, NotIn, Exists, DoesNotExist]
                      values:
                        description: For In and NotIn.
                        type: array
                        items: *value
                    x-kubernetes-validations:
                      - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                        message: In and NotIn need values; Exists and DoesNotExist take none
          namespaceSelector:
            description: Only objects whose namespace's labels match.
            <<: *selector
      restrict:
        description: >-
          Whose writes are checked. By default, all service accounts. The control plane is restricted only by its
          exact name, and kubelets also by the group system:nodes or a user glob that starts with "system:node:".
        <<: &subjects
          type: array
          minItems: 1
          items:
            description: Exactly one of serviceAccount, user and group.
            type: object
            minProperties: 1
            maxProperties: 1
            properties: &subject
              serviceAccount:
                description: A service account, as namespace/name. A glob, in which * also matches /.
                <<: *text
                pattern: '^([-a-z0-9*]+/[-a-z0-9.*]+|[-a-z0-9.*]*\*[-a-z0-9.*]*)$'
              user: {description: An authenticated user's name. A glob., <<: *text}
              group: {description: One of the user's groups. A glob., <<: *text}
      exempt:
        description: Who is never checked.
        type: array
        maxItems: 10000
        items:
          type: object
          properties:
            <<: *subject
            until:
              description: When the exemption ends. RFC 3339.
              type: string
              maxLength: 64
              pattern: '^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)$'
              x-kubernetes-validations:
                - rule: timestamp(self.upperAscii().replace(' ', 'T')).getFullYear() > 0
                  message: there is no such time
            namespaces:
              description: The exemption holds only for objects in these namespaces, and for those Namespaces. Globs.
              <<: *namespaces
              minItems: 1
            reason: {description: "Why. It is logged with each write that passes only by this exemption.", type: string, maxLength: 1024}
          x-kubernetes-validations:
            - rule: "[has(self.serviceAccount), has(self.user), has(self.group)].exists_one(given, given)"
              message: give exactly one of serviceAccount, user and group
      rules:
        description: >-
          Which fields are covered, and who may write them. The most specific rule wins. With none of owners, readOnly
          and shared, whoever set a field keeps it.
        type: array
        minItems: 1
        maxItems: 10000
        items:
          type: object
          properties:
            labels:
              description: Label keys. Globs, in which * also matches /.
              type: array
              items:
                <<: &key
                  <<: *text
                  pattern: '^([A-Za-z0-9*][-A-Za-z0-9_.*]*/)?[A-Za-z0-9*]([-A-Za-z0-9_.*]*[A-Za-z0-9*])?$'
                x-kubernetes-validations:
                  - rule: self != 'kubernetes.io/metadata.name'
                    message: this label is never covered; leave it out
            annotations:
              description: Annotation keys. Globs, in which * also matches /.
              type: array
              items:
                <<: *key
                x-kubernetes-validations:
                  - rule: self != 'kubectl.kubernetes.io/last-applied-configuration'
                    message: this annotation is never covered; leave it out
            paths:
              description: >-
                Fields, with all below them. Each is a JSON Pointer, as /spec/replicas, or dotted, as
                .spec.template.spec.containers[name=app].image. None may have a list index, or be a field that the API
                server sets.
              type: array
              items:
                <<: *text
                pattern: '^[./]'
                # CEL would cost too much here, and `not` gives no reason. So each enum, which no path can equal, is
                # the message that the API server shows.
                allOf:
                  - anyOf:
                      - enum: [a path to a field that the API server does not set itself]
                      - not:
                          pattern: '^(/(apiVersion|kind)(/|$)|\.(apiVersion|kind)(\.|$)|(/metadata/|\.metadata\.)(name|namespace|uid|generation|generateName|resourceVersion|(creation|deletion)Timestamp|managedFields)([./]|$))'
                  - anyOf:
                      - enum: ["a path that selects items by [name=NAME] or [*], with no index and no open bracket"]
                      - not:
                          pattern: '^\.([^"''\[]|\[[^"''\[\]]*\])*\[(-?[0-9]+\]|[^\]]*$)'
            owners:
              description: Only these may write the fields, or add them.
              <<: *subjects
            readOnly: {description: No restricted writer may write the fields., type: boolean}
            shared: {description: Anyone may write the fields., type: boolean}
            together:
              description: If Strip restores one of the rule's fields, it restores them all.
              type: boolean
            onCreate:
              description: With owners or readOnly, a CREATE is judged too. A restorer's is not.
              type: boolean
            message:
              description: Added to the rule's warnings, refusals and Events, to say whom to ask.
              <<: *text
            split:
              description: >-
                Gives each part of what managedFields sees as one value an owner of its own. If empty, the parts are a
                list's items, told apart by their whole value.
              type: object
              properties:
                keys:
                  description: The fields that tell a list's items apart.
                  <<: *texts
                document:
                  description: The value is a string in this format. The parts are its keys at every depth, or its lines.
                  type: string
                  enum: [yaml, json, lines]
                lists:
                  description: The document's lists whose items are parts, each by its path, with the keys of its items.
                  type: object
                  additionalProperties: *texts
              x-kubernetes-validations:
                - rule: "!has(self.lists) || has(self.document)"
                  message: lists needs document
                - rule: "!has(self.document) || self.document != 'lines' || !has(self.keys) && !has(self.lists)"
                  message: a line is told apart by its whole text, so lines takes no keys and no lists
          x-kubernetes-validations:
            - rule: >-
                has(self.labels) && size(self.labels) > 0 || has(self.annotations) && size(self.annotations) > 0
                || has(self.paths) && size(self.paths) > 0
              message: a rule needs labels, annotations or paths
            - rule: >-
                (has(self.owners) ? 1 : 0) + (has(self.readOnly) && self.readOnly ? 1 : 0)
                + (has(self.shared) && self.shared ? 1 : 0) <= 1
              message: give at most one of owners, readOnly and shared
            - rule: "!has(self.onCreate) || !self.onCreate || has(self.owners) || has(self.readOnly) && self.readOnly"
              message: onCreate needs owners or readOnly
      managers:
        description: Who is behind a field manager's name, for objects that are older than the install.
        type: array
        items:
          type: object
          required: [names, writers]
          properties:
            names:
              description: Field manager names. Globs.
              <<: *texts
              minItems: 1
            writers:
              description: Who writes under those names.
              <<: *subjects
      teams:
        description: Accounts that count as one writer, such as a pipeline's old and new account.
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items:
          type: object
          required: [name, members]
          properties:
            name: {description: The team's name., <<: *text}
            members:
              description: Users and service accounts. The record holds no groups.
              type: array
              minItems: 1
              items:
                description: Exactly one of serviceAccount and user.
                type: object
                minProperties: 1
                maxProperties: 1
                properties: *subject
                anyOf: [{required: [serviceAccount]}, {required: [user]}]
      restorers:
        description: >-
          Backup tools. They own nothing that they create, and may bring back the saved record. By default, the
          service accounts velero/velero and openshift-adp/velero.
        <<: *subjects
        minItems: 0
      hotFixes:
        description: >-
          Who may write a field that an unrestricted writer has changed. With Share, the default, its earlier owner
          may too. With Keep, only that writer, until the field is released.
        type: string
        enum: [Share, Keep]
      scalePath:
        description: >-
          The field that /scale writes on a custom resource, as its CRD's specReplicasPath. Needed only where
          Fieldkeeper cannot read the CRD.
        <<: *text
        pattern: '^(/spec(/[^/*\[\]]+)+|\.spec(\.[^./*\[\]]+)+)$'
      unattributed:
        description: >-
          What becomes of a write that names no field manager, such as a pure removal, where no record tells the owner.
          Allow, the default, logs it. Protect treats it as a violation.
        type: string
        enum: [Allow, Protect]
      removalGrace:
        description: How long a removed field is kept from coming back, as 15m (the default) or 1h30m. 0s is off.
        type: string
        maxLength: 1024
        x-kubernetes-validations:
          - rule: self.matches('^([0-9]{1,9}([.][0-9]+)?(ms|s|m|h))+$')
            message: write a duration like 90s, 15m or 1h30m
      separateManagers:
        description: If true, one user's tools count as different writers.
        type: boolean
      record:
        description: If false, no record of owners is written to objects, and manager names alone decide.
        type: boolean
      failurePolicy:
        description: >-
          What a restricted writer's UPDATE gets under Strip or Deny when Fieldkeeper is down. Protect, the default,
          refuses it only if Fieldkeeper would surely have stripped or refused it. Ignore lets it through. Fail refuses
          it if it needs a decision.
        type: string
        enum: [Protect, Ignore, Fail]
  status:
    description: What Fieldkeeper made of the policy.
    type: object
    properties:
      observedGeneration:
        description: The generation that this status describes.
        type: integer
        format: int64
      confirmedAt:
        description: When a pod last confirmed this status. If that is long ago, no pod is enforcing the policy.
        type: string
        format: date-time
      confirmEverySeconds:
        description: How often the pods confirm it.
        type: integer
      inForce:
        description: The version that is enforced. After a bad edit, it is the last good one.
        type: object
        required: [generation, spec]
        properties:
          generation: {description: That version's generation., type: integer, format: int64}
          spec: {description: That version's spec., type: object, x-kubernetes-preserve-unknown-fields: true}
      conditions:
        description: Ready is True when this generation is in force and registered. Otherwise it gives the cause.
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [type]
        items:
          type: object
          required: [type, status, lastTransitionTime]
          properties:
            type: {description: Ready., type: string}
            status: {description: Whether the condition holds., type: string, enum: ["True", "False", Unknown]}
            reason:
              description: InForce, Invalid, FutileRule, ResourceNotServed, NameTaken, Paused or NotRegistered.
              type: string
            message: {description: The cause and its fix., type: string}
            observedGeneration: {description: The generation that was judged., type: integer, format: int64}
            lastTransitionTime: {description: When the status last changed., type: string, format: date-time}
