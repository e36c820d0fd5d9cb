# Rightful writers that must not be stopped, and objects that Strip must leave whole.
anchors:
  - &strip [{action: Strip, rules: [{labels: ["*"]}]}]
  - &older {as: portal, create: {metadata: {labels: {tier: gold}}}}
  - &gold {metadata: {labels: {tier: gold}}}
  - &tin {metadata: {labels: {tier: tin}}}
  - &lead {metadata: {labels: {tier: lead}}}
  - &zinc {metadata: {labels: {tier: zinc}}}
  - &clear {metadata: {managedFields: [{}]}}
  - &applied {metadata: {managedFields: [{manager: delivery, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:metadata": {"f:labels": {"f:tier": {}}}}}]}}
  - &portal {serviceAccount: self-service/portal-api}
cases:
  # A pipeline moves from client-side to server-side apply. kubectl then moves its own claims.
  - name: pipeline-moves-to-server-side-apply
    policies: [{action: Strip, rules: [{labels: ['*']}]}]
    before:
      - {as: gitops, kubectl: apply -f -, stdin: {metadata: {labels: {team: a, env: dev}}}}
    steps:
      - {as: gitops, kubectl: apply --server-side -f -, stdin: {metadata: {labels: {team: a, env: dev}}}}
      - {as: gitops, kubectl: apply --server-side -f -, stdin: {metadata: {labels: {team: b}}}, expect: {labels: {team: b, env: null}}}

  # A controller clears managedFields, applies, and drops the entry for what came before.
  - name: controller-resets-its-own-claims
    kind: Widget
    policies: [{action: Strip, rules: [{labels: ['*']}]}]
    before:
      - {as: operator, create: {metadata: {labels: {team: a, env: dev}}}}
    steps:
      - {as: operator, merge: {metadata: {managedFields: [{}]}}}
      - {as: operator, fieldManager: composite, force: "true", apply: {metadata: {labels: {team: a, env: dev}}}}
      - {as: operator, fieldManager: composite, force: "true", apply: {metadata: {labels: {team: b, env: dev}}}, expect: {labels: {team: b}}}

  # A GitOps tool turns its Update entry into an Apply entry, in a patch that names no manager.
  - name: tool-upgrades-its-entry-and-prunes
    policies: [{action: Strip, rules: [{labels: ['*']}]}]
    before:
      - {as: gitops, fieldManager: kubectl-client-side-apply, create: {metadata: {labels: {team: a, env: dev}}}}
    steps:
      - {as: gitops, json: [{op: replace, path: /metadata/managedFields, value: [{manager: argocd-controller, operation: Apply, apiVersion: v1, time: '2026-01-01T00:00:00Z', fieldsType: FieldsV1, fieldsV1: {'f:metadata': {'f:labels': {'f:team': {}, 'f:env': {}}}}}]}]}
      - {as: gitops, fieldManager: argocd-controller, force: "true", apply: {metadata: {labels: {team: b}}}, expect: {labels: {team: b, env: null}}}

  - name: a-policy-with-no-record-demotes-nobody
    policies:
      - {action: Strip, restrict: [{serviceAccount: operators/pipelines}], rules: [{labels: ['*']}]}
      - {action: Audit, record: false, rules: [{labels: ['*']}]}
    steps:
      - {as: portal, create: {metadata: {labels: {tier: gold}}}}
      - {as: portal, merge: {metadata: {labels: {tier: tin, team: a}}}}
      - {as: operator, agent: portal, merge: {metadata: {labels: {tier: silver}}}, expect: {labels: {tier: tin}}}

  # A controller that has not written since the install, and a person who gets there first.
  - name: hot-fix-on-an-older-object-locks-out-nobody
    policies: [{action: Strip, rules: [{labels: ['*']}]}]
    before:
      - {as: portal, create: {metadata: {labels: {tier: gold}}}}
    steps:
      - {as: alice, kubectl: label --overwrite namespace NAME tier=tin}
      - {as: operator, merge: {metadata: {labels: {tier: silver}}}, expect: {labels: {tier: tin}}}
      - {as: portal, merge: {metadata: {labels: {tier: lead}}}, expect: {labels: {tier: lead}, audit: contested}}

  # cert-manager/cert-manager#4375. An object may have one controller.
  - name: strip-leaves-one-controller
    kind: Secret
    policies: [{action: Strip, rules: [{paths: [/metadata/ownerReferences]}]}]
    steps:
      - {as: portal, create: {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: a, uid: 11111111-1111-1111-1111-111111111111, controller: true}]}, stringData: {k: '1'}}}
      - {as: operator, merge: {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: b, uid: 22222222-2222-2222-2222-222222222222, controller: true}]}, stringData: {k: '2'}}, expect: {values: {/metadata/ownerReferences/*/name: [a], /data/k: Mg==}}}

  # operator-framework/operator-lifecycle-manager#1752. An object that was made empty has no managedFields at all.
  - name: wipe-of-an-untracked-object-is-logged
    kind: ServiceAccount
    policies: [{action: Strip, rules: [{annotations: ['*']}]}]
    before:
      - {as: operator, create: {}}
      - {as: alice, kubectl: annotate serviceaccount NAME example.com/role=reader}
    steps:
      - {as: operator, replace: {}, expect: {audit: unattributed}}

  - name: wipe-of-an-untracked-object-is-logged-once-it-has-a-record-too
    kind: ServiceAccount
    policies: [{action: Strip, rules: [{annotations: ['*']}]}]
    before:
      - {as: operator, create: {}}
      - {as: alice, kubectl: annotate serviceaccount NAME example.com/role=reader}
    steps:
      - {as: operator, merge: {metadata: {annotations: {seen: "1"}}}, expect: {audit: none}}
      - {as: operator, replace: {metadata: {annotations: {seen: "2"}}}, expect: {audit: unattributed}}
      - {as: portal, merge: {metadata: {annotations: {example.com/role: reader}}}, expect: {audit: none}}
      - {as: operator, replace: {}, expect: {annotations: {seen: null, example.com/role: reader}, audit: stripped}}

  - name: strip-leaves-one-way-to-delete
    kind: ConfigMap
    policies: [{action: Strip, rules: [{paths: [/metadata/finalizers]}]}]
    steps:
      - {as: portal, create: {metadata: {finalizers: [orphan]}}}
      - {as: operator, merge: {metadata: {finalizers: [foregroundDeletion, example.com/mine]}}, expect: {values: {/metadata/finalizers: [orphan, example.com/mine]}}}

  - name: a-controller-renames-its-own-entry
    policies: *strip
    before: [{as: gitops, agent: manager, create: *gold}]
    steps:
      - {as: gitops, fieldManager: delivery, merge: *applied, expect: {managers: {tier: [delivery]}, audit: none}}
      - {as: gitops, fieldManager: delivery, apply: *tin, expect: {labels: {tier: tin}, audit: none}}
      - {as: operator, merge: *lead, expect: {labels: {tier: tin}, audit: stripped}}
  - name: clearing-anothers-entry-does-not-lock-it-out
    policies: *strip
    before: [*older]
    steps:
      - {as: operator, merge: *clear}
      - {as: rival, merge: *lead, expect: {labels: {tier: gold}, audit: stripped}}
      - {as: portal, merge: *tin, expect: {labels: {tier: tin}, audit: contested}}
  - name: taking-over-a-persons-entry-is-no-tidying
    policies: *strip
    before: [{as: alice, agent: kubectl-label, create: *gold}]
    steps:
      - {as: gitops, merge: *applied, expect: {managers: {tier: [kubectl-label]}, audit: repaired}}
  - name: a-named-tool-that-takes-over-a-client-side-apply-is-not-tidying
    policies: *strip
    before: [{as: alice, agent: kubectl-client-side-apply, create: *gold}]
    steps:
      - {as: gitops, fieldManager: delivery, merge: *applied, expect: {managers: {tier: [kubectl-client-side-apply]}, audit: repaired}}
  - name: clearing-beside-another-change-is-no-tidying
    policies: *strip
    before: [*older]
    steps:
      - {as: operator, merge: {metadata: {annotations: {seen: "1"}, managedFields: [{}]}}, expect: {managers: {tier: [portal]}, audit: repaired}}
      - {as: operator, merge: *tin, expect: {labels: {tier: gold}}}
  - name: only-a-listed-writer-tidies-a-listed-name
    policies: [{action: Strip, managers: [{names: [portal], writers: [*portal]}], rules: [{labels: ["*"]}]}]
    before: [*older]
    steps:
      - {as: operator, merge: *clear, expect: {managers: {tier: [portal]}, audit: repaired}}
      - {as: operator, merge: *tin, expect: {labels: {tier: gold}}}

  - name: a-displaced-claimant-brings-back-no-replaced-value
    policies: *strip
    before: [*older]
    steps:
      - {as: alice, merge: *tin}
      - {as: bob, merge: *zinc}
      - {as: portal, merge: *gold, expect: {unchanged: true, audit: stripped, told: [A new value will be accepted]}}
      - {as: portal, merge: *tin, expect: {unchanged: true, audit: stripped}}
      - {as: operator, merge: *gold, expect: {unchanged: true, told: [it belongs to bob (manager bob). To take]}}
      - {as: portal, merge: *lead, expect: {labels: {tier: lead}, audit: contested}}
      - {as: portal, merge: *gold, expect: {labels: {tier: gold}, audit: none}}
  - name: the-claimant-comes-back-and-a-tolerated-writer-does-not
    policies: [{rules: [{labels: ["*"]}]}]
    before: [*older]
    steps:
      - {as: operator, merge: *tin, expect: {audit: audited}}
      - {as: alice, merge: *gold}
      - {as: portal, merge: *lead, expect: {audit: contested}}
      - {as: operator, merge: *zinc, expect: {audit: audited}}
  - name: a-kept-hot-fix-lets-no-claimant-back
    policies: [{action: Strip, hotFixes: Keep, rules: [{labels: ["*"]}]}]
    before: [*older]
    steps:
      - {as: alice, merge: *tin}
      - {as: portal, merge: *lead, expect: {labels: {tier: tin}, told: [is kept, fieldkeeper release]}}
  - name: a-displaced-claimant-of-a-secret-comes-back
    kind: Secret
    policies: [{action: Strip, rules: [{paths: [/data]}]}]
    before: [{as: portal, create: {data: {k: MQ==}}}]
    steps:
      - {as: alice, merge: {data: {k: Mg==}}}
      - {as: portal, merge: {data: {k: MQ==}}, expect: {unchanged: true, audit: stripped}}
      - {as: portal, merge: {data: {k: Mw==}}, expect: {values: {/data/k: Mw==}, audit: contested}}

  - name: a-team-widens-declared-owners
    policies:
      - action: Strip
        teams: [{name: portal, members: [*portal, {serviceAccount: delivery/*}]}]
        rules: [{labels: [tier], owners: [*portal]}]
    steps:
      - *older
      - {as: gitops, merge: *tin, expect: {labels: {tier: tin}, audit: none}}
      - {as: operator, merge: *lead, expect: {labels: {tier: tin}, told: ["you must be added to the rule's owners"], hidden: [release, assign]}}
  - name: a-nameless-writer-is-told-to-name-itself
    policies: [{action: Strip, unattributed: Protect, rules: [{labels: ["*"]}]}]
    before: [*older]
    steps:
      - {as: portal, merge: {metadata: {labels: {tier: null}}}, expect: {labels: {tier: gold}, told: [send the fieldManager option], hidden: [release]}}
      - {as: portal, fieldManager: portal, merge: {metadata: {labels: {tier: null}}}, expect: {labels: {tier: null}}}
  - name: a-third-writer-of-a-contested-field-is-told-to-assign
    policies: *strip
    before: [{as: portal, agent: manager, create: *gold}]
    steps:
      - {as: operator, agent: manager, merge: *tin}
      - {as: portal, agent: manager, merge: *lead, expect: {audit: contested}}
      - {as: rival, merge: *zinc, expect: {told: [fieldkeeper assign, "--to system:serviceaccount:operators:mesh"], hidden: [release]}}
  - name: a-writer-that-omits-bookkeeping-is-told-to-do-nothing
    policies: *strip
    steps:
      - {as: hpa, create: *gold}
      - {as: operator, merge: {metadata: {labels: {tier: null}}}, expect: {told: [You need do nothing], hidden: [release]}}
