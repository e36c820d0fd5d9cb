# The record: each row of its table, and what happens when it is missing, damaged, forged or new.
anchors:
  - &strip [{action: Strip, rules: [{labels: ["*"]}]}]
  - &deny [{action: Deny, rules: [{labels: ["*"]}]}]
  - &audit [{rules: [{labels: ["*"]}]}]
  - &portal-creates {as: portal, create: {metadata: {labels: {a: v1, keep: k}}}}
  - &set-2 {metadata: {labels: {a: v2}}}
  - &set-3 {metadata: {labels: {a: v3}}}
  - &set-4 {metadata: {labels: {a: v4}}}
  - &set-5 {metadata: {labels: {a: v5}}}
  - &unset {metadata: {labels: {a: null}}}
  - &portal {user: "system:serviceaccount:self-service:portal-api", manager: portal}
  - &stays-1 {labels: {a: v1}, audit: stripped}
  - &entry {manager: fieldkeeper, operation: Apply, apiVersion: v1, fieldsType: FieldsV1}

cases:
  - name: an-audit-line-names-everything
    policies: *strip
    steps:
      - *portal-creates
      - as: operator
        merge: *set-2
        expect:
          told: [.metadata.labels.a, portal-api, an-audit-line-names-everything-0, fieldkeeper release]
          violations: [{path: .metadata.labels.a, change: changed, basis: recorded, old: v1, new: v2, owners: [*portal]}]

  - name: a-second-hot-fix-still-keeps-the-controller
    policies: *strip
    steps:
      - *portal-creates
      - {as: alice, merge: *set-2}
      - {as: bob, merge: *set-3}
      - {as: operator, merge: *set-4, expect: {violations: [{owners: [{user: bob, manager: bob}, *portal]}]}}
      - {as: portal, merge: *set-5, expect: {labels: {a: v5}, audit: none}}
      - {as: operator, merge: *set-4, expect: {violations: [{owners: [*portal]}]}}

  - name: the-control-plane-is-a-hot-fix-too
    policies: *strip
    steps:
      - *portal-creates
      - {as: hpa, merge: *set-2, expect: {labels: {a: v2}, audit: none}}
      - {as: portal, merge: *set-3, expect: {labels: {a: v3}, audit: none}}

  - name: a-claim-that-moved-unseen-is-a-guest-until-the-owner-writes
    policies: *strip
    steps:
      - *portal-creates
      - {as: operator, unseen: true, merge: *set-2}
      - {as: rival, merge: *set-3, expect: {labels: {a: v2}, audit: stripped}}
      - {as: operator, merge: *set-3, expect: {labels: {a: v3}, audit: none}}
      - {as: operator, merge: *set-4, expect: {labels: {a: v4}, audit: none}}
      - {as: portal, merge: *set-5, expect: {labels: {a: v5}, audit: none}}
      - {as: operator, merge: *set-2, expect: {labels: {a: v5}, audit: stripped}}

  - name: a-label-added-unseen-belongs-to-its-manager
    policies: *strip
    steps:
      - {as: portal, create: {metadata: {labels: {keep: k}}}}
      - {as: operator, unseen: true, merge: *set-2}
      - {as: portal, merge: *set-3, expect: {labels: {a: v2}, violations: [{basis: observed, owners: [{manager: operator}]}]}}
      - {as: operator, merge: *set-4, expect: {labels: {a: v4}, audit: none}}

  - name: a-removed-label-put-back-unseen-is-open-to-both
    policies: *strip
    steps:
      - *portal-creates
      - {as: portal, merge: *unset}
      - {as: operator, unseen: true, merge: *set-2}
      - {as: operator, merge: *set-3, expect: {labels: {a: v3}}}
      - {as: portal, merge: *set-4, expect: {labels: {a: v4}}}
      - {as: operator, merge: *set-5, expect: {labels: {a: v4}}}

  - name: audit-shows-what-strip-would-do
    policies: *audit
    steps:
      - *portal-creates
      - {as: operator, merge: *set-2, expect: {labels: {a: v2}, audit: audited}}
      - {as: operator, merge: *set-3, expect: {audit: audited}}
      - {as: operator, merge: *unset, expect: {labels: {a: null}, audit: audited}}
      - {as: operator, merge: *set-3, expect: {audit: audited}}
      - {as: portal, merge: *set-4, expect: {audit: none}}
      - {as: operator, merge: *unset, expect: {audit: audited}}
      - {as: portal, merge: *set-5, expect: {audit: none}}

  - name: a-contest-logs-each-overwrite-and-keeps-a-third-writer-out
    policies: *audit
    before: [*portal-creates]
    steps:
      - {as: operator, merge: *set-2, expect: {audit: audited}}
      - {as: operator, merge: *set-3, expect: {audit: none}}
      - {as: portal, merge: *set-4, expect: {audit: contested}}
      - {as: portal, merge: *set-5, expect: {audit: none}}
      - {as: rival, merge: *set-2, expect: {audit: audited}}
      - {as: operator, merge: *set-3, expect: {audit: contested}}

  - name: a-contest-goes-on-through-removals
    policies: *audit
    before: [*portal-creates]
    steps:
      - {as: operator, merge: *set-2, expect: {audit: audited}}
      - {as: portal, merge: *set-3, expect: {audit: contested}}
      - {as: operator, merge: *unset, expect: {audit: contested}}
      - {as: portal, merge: *set-4}
      - {as: operator, merge: *set-5, expect: {audit: contested}}

  - name: a-declared-owner-ends-a-contest
    policies:
      - {rules: [{labels: ["*"]}]}
      - {rules: [{labels: [a], owners: [{serviceAccount: self-service/portal-api}]}]}
    before: [*portal-creates]
    steps:
      - {as: operator, merge: *set-2, expect: {audit: audited}}
      - {as: portal, merge: *set-3, expect: {audit: none}}
      - {as: operator, merge: *set-4, expect: {audit: audited}}

  - name: an-unattributed-removal-has-its-grace-too
    policies: *strip
    before: [*portal-creates]
    steps:
      - {as: operator, merge: *unset, expect: {labels: {a: null}, audit: unattributed}}
      - {as: rival, merge: *set-2, expect: {labels: {a: null}, violations: [{change: added, basis: added}]}}
      - {as: portal, merge: *set-3, expect: {labels: {a: v3}, audit: none}}

  - name: no-grace-means-a-removed-label-is-free
    policies: [{action: Deny, removalGrace: 0s, rules: [{labels: ["*"]}]}]
    steps:
      - *portal-creates
      - {as: portal, merge: *unset}
      - {as: operator, merge: *set-2, expect: {labels: {a: v2}, audit: none}}

  - name: without-a-record-names-decide
    policies: [{action: Strip, record: false, rules: [{labels: ["*"]}]}]
    steps:
      - {<<: *portal-creates, expect: {values: {/metadata/managedFields/*/manager: [portal]}}}
      - {as: operator, merge: *set-2, expect: {unchanged: true, violations: [{basis: observed}]}}
      - {as: operator, agent: portal, merge: *set-3, expect: {labels: {a: v3}, values: {/metadata/managedFields/*/manager: [portal]}}}

  - name: a-no-op-starts-no-record
    policies: *strip
    before: [*portal-creates]
    steps:
      - {as: portal, put: {}, wait: 1.1, expect: {unchanged: true}}
      - {as: operator, merge: *set-2, expect: {unchanged: true, audit: stripped}}
      - {as: alice, merge: {metadata: {labels: {a: v1}}}, expect: {unchanged: true}}

  - name: a-damaged-record-means-names-alone
    policies: *strip
    before:
      - *portal-creates
      - as: admin
        json: [{op: add, path: /metadata/managedFields/-, value: {<<: *entry, fieldsV1: {"f:fieldkeeper.dev/record": {"f:1 [[7": {}}}}}]
    steps:
      - {as: operator, merge: *set-2, expect: {unchanged: true, violations: [{basis: observed}]}}
      - {as: portal, merge: *set-3, expect: {labels: {a: v3}}}
      - {as: operator, merge: *set-4, expect: {labels: {a: v3}, violations: [{basis: recorded}]}}

  - name: a-newer-record-is-carried-along
    policies: *strip
    before:
      - *portal-creates
      - as: admin
        json: [{op: add, path: /metadata/managedFields/-, value: {<<: *entry, fieldsV1: &newer {"f:fieldkeeper.dev/record": {"f:2 who knows": {}}}}}]
    steps:
      - {as: portal, merge: *set-3, expect: {labels: {a: v3}, values: {/metadata/managedFields/0/fieldsV1: *newer}}}
      - {as: operator, merge: *set-4, expect: {labels: {a: v3}, violations: [{basis: observed}]}}

  - name: a-record-sent-with-a-create-is-dropped
    policies: *strip
    steps:
      - as: portal
        create: {metadata: {labels: {a: v1}, managedFields: [{<<: *entry, fieldsV1: *newer}]}}
      - {as: operator, agent: portal, merge: *set-2, expect: *stays-1}

  - name: deleting-the-record-wins-nothing
    policies: *strip
    steps:
      - *portal-creates
      - {as: operator, json: [{op: remove, path: /metadata/managedFields/0}], expect: {unchanged: true}}
      - {as: operator, agent: portal, merge: *set-2, expect: *stays-1}

  - name: applying-under-the-records-name-wins-nothing
    policies: *strip
    steps:
      - *portal-creates
      - {as: operator, fieldManager: fieldkeeper, force: "true", apply: {metadata: {labels: {a: v2, b: mine}}}, expect: {labels: {a: v1, b: mine}}}
      - {as: operator, agent: portal, merge: *set-2, expect: *stays-1}
      - {as: portal, merge: {metadata: {labels: {b: yours}}}, expect: {labels: {b: mine}}}
      - {as: portal, merge: *set-3, expect: {labels: {a: v3}}}

  - name: a-name-that-nobody-owns-is-no-disguise
    policies: *strip
    before: [*portal-creates]
    steps:
      - {as: operator, fieldManager: ancient-changes, merge: *set-2, expect: *stays-1}
      - {as: operator, agent: ancient-changes, merge: *set-2, expect: *stays-1}
      - {as: operator, agent: before-first-apply, merge: *set-2, expect: *stays-1}

  - name: calling-oneself-the-autoscaler-wins-no-label
    policies: *strip
    steps:
      - *portal-creates
      - as: operator
        json:
          - op: add
            path: /metadata/managedFields/-
            value: {<<: *entry, manager: kube-controller-manager, operation: Update, subresource: scale, fieldsV1: {"f:metadata": {"f:labels": {"f:a": {}}}}}
        expect: {managers: {a: [portal]}, audit: repaired}
      - {as: portal, merge: *set-2, expect: {labels: {a: v2}}}

  - name: a-change-with-cleared-claims-is-still-stripped
    policies: *strip
    steps:
      - *portal-creates
      - {as: operator, merge: {metadata: {labels: {a: v2}, managedFields: [{}]}}, expect: {labels: {a: v1}, managers: {a: [portal]}, audit: stripped}}

  - name: a-nameless-change-to-an-old-object-locks-nobody-out
    policies: *strip
    before: [*portal-creates]
    steps:
      - {as: operator, merge: {metadata: {labels: {a: v2}, managedFields: [{}]}}, expect: {labels: {a: v2}, managers: {keep: [portal]}}}
      - {as: portal, merge: *set-3, expect: {labels: {a: v3}, audit: contested}}

  - name: a-co-owner-from-before-the-install-may-write
    policies: *deny
    before:
      - *portal-creates
      - {as: gitops, fieldManager: delivery, apply: {metadata: {labels: {a: v1}}}}
    steps:
      - {as: operator, merge: *set-2, expect: {code: 403}}
      - {as: gitops, fieldManager: delivery, force: "true", apply: *set-3, expect: {labels: {a: v3}}}

  - name: a-co-owner-may-let-go
    policies: *deny
    before:
      - *portal-creates
      - {as: gitops, fieldManager: delivery, apply: {metadata: {labels: {a: v1}}}}
    steps:
      - {as: gitops, fieldManager: delivery, apply: {}, expect: {managers: {a: [portal]}, audit: none}}
      - {as: portal, merge: *set-2, expect: {labels: {a: v2}}}

  - name: a-person-who-applies-the-same-value-locks-nobody-out
    policies: *deny
    steps:
      - *portal-creates
      - {as: alice, fieldManager: kubectl, apply: {metadata: {labels: {a: v1}}}, expect: {managers: {a: [kubectl, portal]}}}
      - {as: operator, agent: kubectl, merge: *set-3, expect: {code: 403}}
      - {as: portal, merge: *set-2, expect: {labels: {a: v2}}}

  - name: under-audit-a-claim-on-the-same-value-counts-for-nothing
    policies: *audit
    steps:
      - *portal-creates
      - {as: operator, fieldManager: op, apply: {metadata: {labels: {a: v1}}}, expect: {managers: {a: [op, portal]}}}
      - {as: operator, fieldManager: op, force: "true", apply: *set-2, expect: {audit: audited}}

  - name: deny-repairs-a-claim-and-refuses-nothing
    policies: *deny
    steps:
      - *portal-creates
      - as: operator
        fieldManager: op
        apply: {metadata: {labels: {a: v1, b: mine}}}
        expect: {labels: {b: mine}, managers: {a: [portal], b: [op]}, audit: repaired, told: [release]}
      - {as: operator, fieldManager: op, apply: {metadata: {labels: {a: v1, b: mine}}}, wait: 1.1, expect: {unchanged: true}}

  - name: a-declared-label-given-at-creation-is-not-the-creators
    policies: [{action: Strip, rules: [{labels: [a], owners: [{group: writers}]}, {labels: [keep], readOnly: true}]}]
    steps:
      - {<<: *portal-creates, expect: {labels: {a: v1, keep: k}, audit: none}}
      - {as: portal, merge: {metadata: {labels: {keep: other}}}, expect: {labels: {keep: k}, violations: [{basis: declared, owners: []}]}}
      - {as: operator, merge: *set-2, expect: {labels: {a: v2}}}
      - {as: alice, merge: {metadata: {labels: {keep: other}}}, expect: {labels: {keep: other}}}

  - name: a-dry-run-leaves-no-trace
    policies: *strip
    steps:
      - {as: portal, create: {metadata: {labels: {keep: k}}}}
      - {as: operator, dryRun: All, merge: *set-2, expect: {unchanged: true}}
      - {as: portal, merge: *set-3, expect: {labels: {a: v3}, audit: none}}

  - name: an-ended-exemption-is-none
    policies:
      - action: Strip
        rules: [{labels: ["*"]}]
        exempt:
          - {serviceAccount: operators/pipelines, until: "2020-01-01T00:00:00Z"}
          - {serviceAccount: operators/mesh, until: "2999-01-01T00:00:00+02:00", reason: migration}
    steps:
      - *portal-creates
      - {as: operator, merge: *set-2, expect: *stays-1}
      - {as: rival, merge: *set-3, expect: {labels: {a: v3}, audit: exempted, violations: [{reason: migration}]}}
      - {as: portal, merge: *set-4, expect: {labels: {a: v4}, audit: none}}

  - name: separate-managers-let-a-tool-remove-its-own
    policies: [{action: Strip, separateManagers: true, rules: [{labels: ["*"]}]}]
    steps:
      - *portal-creates
      - {as: portal, agent: other, merge: *set-2, expect: *stays-1}
      - {as: portal, fieldManager: other, merge: *unset, expect: *stays-1}
      - {as: operator, merge: *unset, expect: *stays-1}
      - {as: portal, merge: *unset, expect: {labels: {a: null}}}

  - name: a-label-set-by-kubectl-is-not-removed-namelessly
    policies: *strip
    before:
      - {as: portal, create: {}}
      - {as: alice, kubectl: label namespace NAME a=v1}
    steps:
      - {as: operator, merge: *unset, expect: {unchanged: true, violations: [{basis: unattributed, change: removed}]}}

  - name: each-field-gets-its-own-action
    policies:
      - {action: Strip, rules: [{labels: [a]}]}
      - {action: Warn, rules: [{labels: ["*"]}]}
    steps:
      - *portal-creates
      - {as: operator, merge: {metadata: {labels: {a: v2, keep: x}}}, expect: {labels: {a: v1, keep: x}, audit: stripped, told: [labels.a, labels.keep]}}
      - {as: portal, merge: {metadata: {labels: {keep: y}}}, expect: {audit: none}}

  - name: kubectl-apply-by-a-service-account-keeps-working
    kind: ConfigMap
    policies: [{action: Deny, rules: [{labels: ["*"], annotations: ["*"]}]}]
    steps:
      - {as: gitops, kubectl: apply -f -, stdin: {metadata: {labels: {a: v1}}}}
      - {as: operator, kubectl: apply -f -, stdin: {metadata: {labels: {a: v1, b: mine}}}, expect: {labels: {b: mine}, audit: none}}
      - {as: gitops, merge: *set-2, expect: {labels: {a: v2}}}

  - name: a-deployments-status-stores-annotations-and-not-labels
    kind: Deployment
    policies: [{action: Deny, rules: [{labels: ["*"], annotations: ["*"]}]}]
    steps:
      - as: portal
        create:
          metadata: {labels: {a: v1}, annotations: {n: v1}}
          spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}}
      - {as: operator, subresource: status, merge: {<<: *set-2, status: {replicas: 1}}, expect: {labels: {a: v1}, managers: {a: [portal]}, values: {/status/replicas: 1}, audit: none}}
      - {as: operator, subresource: status, merge: {metadata: {annotations: {n: v2}}}, expect: {code: 403, audit: denied}}
      - {as: operator, subresource: status, merge: {metadata: {annotations: {n: null}}}, expect: {code: 403, audit: denied}}
      - {as: portal, subresource: status, merge: {metadata: {annotations: {n: v3}}}, expect: {annotations: {n: v3}, audit: none}}
      - {as: operator, subresource: status, merge: {metadata: {labels: {b: never-stored}}}, expect: {labels: {b: null}}}
      - {as: portal, merge: {metadata: {labels: {b: mine}}}, expect: {labels: {b: mine}, audit: none}}
      - {as: portal, subresource: status, merge: *unset, expect: {labels: {a: v1}}}
      - {as: operator, merge: *set-2, expect: {code: 403}}

  - name: deny-holds-on-a-namespaces-subresources
    policies: *deny
    before: [*portal-creates]
    steps:
      - {as: operator, subresource: status, merge: *set-2, expect: {code: 403, audit: denied}}
      - {as: operator, subresource: finalize, put: *set-2, expect: {code: 403, audit: denied}}
      - {as: portal, subresource: status, merge: *set-3, expect: {labels: {a: v3}, audit: none}}
      - {as: portal, merge: *set-4, expect: {labels: {a: v4}, audit: none}}

  - name: a-discarded-edit-is-not-audited
    kind: Widget
    policies: *audit
    steps:
      - *portal-creates
      - {as: operator, subresource: status, merge: {<<: *set-2, status: {ok: true}}, expect: {labels: {a: v1}, audit: none}}
      - {as: operator, merge: *set-2, expect: {audit: audited}}
      - {as: portal, merge: *set-3, expect: {audit: none}}

  - name: an-annotation-with-odd-text-is-restored
    policies: [{action: Strip, rules: [{annotations: ["*"]}]}]
    steps:
      - {as: portal, create: {metadata: {annotations: &odd {a.b/c-d: "<é\n\e[31m\u2028😀>", empty: ""}}}}
      - {as: operator, merge: {metadata: {annotations: null}}, expect: {annotations: *odd, unchanged: true}}
      - {as: operator, merge: {metadata: {annotations: {empty: x}}}, expect: {unchanged: true}}

  - name: a-managers-name-is-only-text
    policies: *strip
    steps:
      - {<<: *portal-creates, fieldManager: "é \"q\" <\\> 😀"}
      - {as: operator, merge: *set-2, wait: 1.1, expect: {unchanged: true, told: ["é \"q\" <\\> 😀"]}}
      - {as: portal, put: {}, expect: {unchanged: true}}
