# Each last write is valid, and so is the stored object. A plain mix of the two would get a 422.
anchors:
  - &references [{action: Strip, rules: [{paths: [/metadata/ownerReferences]}]}]
  - &a {apiVersion: example.com/v1, kind: Widget, name: a, uid: 11111111-1111-1111-1111-111111111111}
  - &b {apiVersion: example.com/v1, kind: Widget, name: b, uid: 22222222-2222-2222-2222-222222222222}
  - &app {name: app, image: "app:1"}
  - &labelled {labels: {app: a}}
  - &selected {matchLabels: {app: a}}
  - &host-process {windowsOptions: {hostProcess: true}}
  - &host-network [{action: Strip, rules: [{paths: [/spec/template/spec/hostNetwork]}]}]
  - &on-the-host {spec: {selector: *selected, template: {metadata: *labelled, spec: {hostNetwork: true, containers: [*app]}}}}
cases:
  - name: a-second-owner-does-not-become-the-controller
    kind: Widget
    policies: *references
    steps:
      - {as: portal, create: {metadata: {ownerReferences: [{<<: *a, controller: true}]}}}
      - {as: operator, merge: {metadata: {ownerReferences: [*b]}}, expect: {values: {/metadata/ownerReferences/*/name: [a, b]}}}
      - {as: operator, merge: {metadata: {ownerReferences: [*a, {<<: *b, controller: true}]}}, wait: 1.1, expect: {unchanged: true}}

  - name: an-owner-reference-is-one-field
    kind: ConfigMap
    policies: *references
    steps:
      - {as: portal, create: {metadata: {ownerReferences: [{<<: *a, controller: true}]}}}
      - {as: operator, merge: {metadata: {ownerReferences: [{<<: *a, name: other}]}}, wait: 1.1, expect: {unchanged: true, audit: stripped}}
      - {as: portal, merge: {metadata: {ownerReferences: [{<<: *a, name: other}]}}, expect: {values: {/metadata/ownerReferences/*/name: [other]}, audit: none}}

  - name: a-path-leads-into-an-owner-reference
    kind: ConfigMap
    policies: [{action: Strip, rules: [{paths: [".metadata.ownerReferences[*].controller"], readOnly: true}]}]
    steps:
      - {as: portal, create: {metadata: {ownerReferences: [{<<: *a, controller: true}]}}}
      - {as: operator, merge: {metadata: {ownerReferences: [{<<: *a, name: other}]}}, expect: {values: {/metadata/ownerReferences: [{<<: *a, name: other, controller: true}]}}}

  - name: a-key-does-not-move-to-uncovered-binary-data
    kind: ConfigMap
    policies: [{action: Strip, rules: [{paths: [/data]}]}]
    steps:
      - {as: portal, create: {data: {k: "1"}}}
      - {as: operator, merge: {data: {k: null}, binaryData: {k: Mg==, own: Mg==}}, expect: {values: {/data/k: "1", /binaryData: {own: Mg==}}}}

  - name: a-windows-setting-goes-back-with-the-os
    kind: Deployment
    policies: [{action: Strip, rules: [{paths: [/spec/template/spec/os]}]}]
    steps:
      - {as: portal, create: {spec: {selector: *selected, template: {metadata: *labelled, spec: {os: {name: linux}, containers: [*app]}}}}}
      - {as: operator, merge: {spec: {replicas: 3, template: {spec: {os: {name: windows}, securityContext: {windowsOptions: {runAsUserName: a}}}}}}, expect: {values: {/spec/replicas: 3, /spec/template/spec/os/name: linux, /spec/template/spec/securityContext/windowsOptions: null}}}

  - name: a-linux-setting-goes-back-with-the-os
    kind: Deployment
    policies: [{action: Strip, rules: [{paths: [/spec/template/spec/os]}]}]
    steps:
      - {as: portal, create: {spec: {selector: *selected, template: {metadata: *labelled, spec: {os: {name: windows}, containers: [*app]}}}}}
      - {as: operator, strategic: {spec: {replicas: 3, template: {spec: {os: {name: linux}, securityContext: {fsGroup: 1}, containers: [{name: app, securityContext: {runAsUser: 1}}]}}}}, expect: {values: {/spec/replicas: 3, /spec/template/spec/securityContext/fsGroup: null}}}

  - name: a-host-process-needs-the-host-network
    kind: Deployment
    policies: [{action: Strip, rules: [{paths: [/spec/template/spec/hostNetwork], readOnly: true}]}]
    steps:
      - {as: portal, create: {spec: {selector: *selected, template: {metadata: *labelled, spec: {containers: [*app]}}}}}
      - {as: operator, merge: {spec: {replicas: 3, template: {spec: {hostNetwork: true, securityContext: *host-process}}}}, expect: {values: {/spec/replicas: 3, /spec/template/spec/securityContext/windowsOptions/hostProcess: null}}}

  - name: all-containers-are-host-processes-or-none
    kind: Deployment
    policies: [{action: Strip, rules: [{paths: [".spec.template.spec.containers[name=app]"], readOnly: true}]}]
    steps:
      - {as: portal, create: *on-the-host}
      - {as: operator, strategic: {spec: {replicas: 3, template: {spec: {containers: [{name: app, securityContext: *host-process}, {name: own, image: "own:1", securityContext: *host-process}]}}}}, expect: {values: {/spec/replicas: 3}, audit: stripped}}

  - name: the-host-network-takes-no-sysctl-and-no-other-port
    kind: Deployment
    policies: *host-network
    steps:
      - {as: portal, create: *on-the-host}
      - {as: operator, merge: {spec: {replicas: 3, template: {spec: {hostNetwork: null, securityContext: {sysctls: [{name: net.core.somaxconn, value: "9"}]}}}}}, expect: {values: {/spec/replicas: 3, /spec/template/spec/securityContext/sysctls: null}}}
      - {as: operator, strategic: {spec: {template: {spec: {hostNetwork: null, containers: [{name: app, ports: [{containerPort: 80, hostPort: 8080, protocol: TCP}]}]}}}}, expect: {values: {/spec/template/spec/containers/*/ports: [[{containerPort: 80, protocol: TCP}]]}}}

  - name: an-apparmor-annotation-keeps-its-container
    kind: Deployment
    policies: [{action: Strip, rules: [{paths: [/spec/template/metadata/annotations]}]}]
    steps:
      - {as: operator, create: {spec: {selector: *selected, template: {metadata: *labelled, spec: {containers: [*app, {name: side, image: "side:1"}]}}}}}
      - {as: portal, merge: {spec: {template: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/side: runtime/default}}}}}}
      - {as: operator, merge: {spec: {replicas: 3, template: {metadata: {annotations: null}, spec: {containers: [*app]}}}}, expect: {values: {/spec/replicas: 3, /spec/template/spec/containers/*/name: [app, side]}}}

  - name: a-selector-goes-back-with-its-label
    kind: ReplicationController
    policies: [{action: Strip, rules: [{paths: [/spec/template/metadata/labels]}]}]
    steps:
      - {as: portal, create: {spec: {selector: {app: a}, template: {metadata: *labelled, spec: {containers: [*app]}}}}}
      - {as: operator, merge: {spec: {replicas: 3, selector: {app: b}, template: {metadata: {labels: {app: b}}}}}, expect: {values: {/spec/replicas: 3, /spec/selector/app: a}}}

  - name: an-affinity-term-goes-with-its-topology-key
    kind: Deployment
    policies: [{action: Strip, rules: [{paths: [".spec.template.spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[*].topologyKey"], readOnly: true}]}]
    steps:
      - {as: portal, create: *on-the-host}
      - {as: operator, merge: {spec: {replicas: 3, template: {spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: *selected}]}}}}}}, expect: {values: {/spec/replicas: 3}, audit: stripped}}

  - name: a-rule-of-a-role-goes-with-its-verbs
    kind: ClusterRole
    policies: [{action: Strip, rules: [{paths: [".rules[*].verbs"], readOnly: true}]}]
    steps:
      - {as: portal, create: {rules: [&pods {apiGroups: [""], resources: [pods], verbs: [get]}]}}
      - {as: operator, merge: {rules: [*pods, {apiGroups: [apps], resources: [deployments], verbs: [get]}]}, expect: {values: {/rules: [*pods]}}}
