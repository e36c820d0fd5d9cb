# A write that Fieldkeeper does not see gains its writer nothing that lasts.
anchors:
  - &strip [{action: Strip, failurePolicy: Ignore, rules: [{labels: ["*"]}]}]
  - &create {as: portal, create: {metadata: {labels: {tier: gold, team: a}}}}
  - &silver {metadata: {labels: {tier: silver}}}
  - &bronze {metadata: {labels: {tier: bronze}}}
  - &tin {metadata: {labels: {tier: tin}}}
  - &gold {metadata: {labels: {tier: gold}}}
  - &unset {metadata: {labels: {tier: null}}}
cases:
  - name: removed-unseen-and-revived-keeps-its-owner
    policies: *strip
    steps:
      - *create
      - {as: portal, unseen: true, merge: *unset}
      - {as: operator, merge: *gold, expect: {labels: {tier: gold}, audit: contested}}
      - {as: rival, agent: operator, merge: *bronze, expect: {labels: {tier: gold}, audit: stripped}}
      - {as: operator, merge: *silver, expect: {labels: {tier: silver}, audit: none}}
      - {as: portal, merge: *tin, expect: {labels: {tier: tin}, audit: none}}
      - {as: operator, merge: *silver, expect: {labels: {tier: tin}, audit: stripped}}
  - name: an-owner-puts-back-what-was-removed-unseen
    policies: *strip
    steps:
      - *create
      - {as: operator, unseen: true, merge: *unset}
      - {as: portal, merge: *gold, expect: {labels: {tier: gold}, audit: none}}
      - {as: operator, merge: *silver, expect: {labels: {tier: gold}, audit: stripped}}
  - name: overwriter-gains-nothing
    policies: *strip
    steps:
      - *create
      - {as: operator, unseen: true, merge: *silver}
      - {as: alice, merge: *gold}
      - {as: operator, merge: *silver, expect: {labels: {tier: gold}}}
      - {as: operator, merge: *bronze, expect: {labels: {tier: gold}}}
      - {as: portal, merge: *tin, expect: {labels: {tier: tin}, audit: none}}
  - name: forced-apply-does-not-outlast-the-repair
    policies: *strip
    steps:
      - *create
      - {as: operator, unseen: true, fieldManager: pipelines, force: "true", apply: *silver}
      - {as: alice, merge: *gold}
      - {as: operator, fieldManager: pipelines, force: "true", apply: *silver, expect: {labels: {tier: gold}}}
  - name: a-manifest-tool-that-wrote-unseen-does-not-outlast-the-repair
    policies: *strip
    steps:
      - *create
      - {as: gitops, agent: helm, unseen: true, merge: *silver}
      - {as: gitops, agent: helm, merge: *bronze}
      - {as: alice, merge: *gold}
      - {as: gitops, agent: helm, merge: *silver, expect: {labels: {tier: gold}}}
  - name: a-guest-does-not-outlast-a-persons-removal
    policies: *strip
    steps:
      - *create
      - {as: operator, unseen: true, merge: *silver}
      - {as: alice, merge: *unset}
      - {as: operator, merge: *silver, expect: {labels: {tier: null}}}
      - {as: portal, merge: *tin, expect: {labels: {tier: tin}}}
  - name: removed-unseen-and-repaired-keeps-its-owner
    policies: *strip
    steps:
      - *create
      - {as: operator, unseen: true, merge: *unset}
      - {as: alice, merge: *gold}
      - {as: operator, merge: *unset, expect: {labels: {tier: gold}}}
      - {as: portal, merge: *tin, expect: {labels: {tier: tin}, audit: none}}
  - name: a-part-removed-unseen-keeps-its-owner
    kind: ConfigMap
    policies: [{action: Strip, failurePolicy: Ignore, rules: [{paths: [/data/app], split: {document: yaml}}]}]
    steps:
      - {as: operator, create: {data: {app: "a: 1\n"}}}
      - {as: portal, merge: {data: {app: "a: 1\nb: 1\n"}}}
      - {as: operator, unseen: true, merge: {data: {app: "a: 2\n"}}}
      - {as: alice, merge: {data: {app: "a: 2\nb: 1\n"}}}
      - {as: portal, merge: {data: {app: "a: 2\nb: 2\n"}}, expect: {documents: {/data/app: {a: 2, b: 2}}, audit: none}}
