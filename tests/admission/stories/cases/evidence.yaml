# The grades of evidence, beside history.yaml and settings.yaml: each rule from its other sides.
anchors:
  - &strip [{action: Strip, rules: [{labels: ["*"]}]}]
  - &audit [{rules: [{labels: ["*"]}]}]
  - &keep [{action: Strip, hotFixes: Keep, removalGrace: 1s, rules: [{labels: ["*"]}]}]
  - &first {metadata: {labels: {a: v1, keep: k}}}
  - &v2 {metadata: {labels: {a: v2}}}
  - &v3 {metadata: {labels: {a: v3}}}
  - &v4 {metadata: {labels: {a: v4}}}
  - &v5 {metadata: {labels: {a: v5}}}
  - &unset {metadata: {labels: {a: null}}}
  - &portal {serviceAccount: self-service/portal-api}
  - &web
    selector: {matchLabels: {app: web}}
    template: &template {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}]}}
  - &restarted {spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}}
  - &sync {as: gitops, fieldManager: delivery, force: "true", apply: {metadata: {labels: {a: v1}}}}

cases:
  - name: a-presumption-does-not-harden-by-repeating
    policies: *strip
    before: [{as: portal, agent: manager, create: *first}]
    steps:
      - {as: operator, agent: manager, merge: *v2, expect: {audit: none}}
      - {as: operator, agent: renamed, merge: *v3, expect: {audit: none}}
      - as: rival
        merge: *v4
        expect: {violations: [{owners: [{user: "system:serviceaccount:operators:pipelines", manager: manager, presumed: true}]}]}
      - {as: alice, merge: *v4}
      - {as: portal, agent: manager, merge: *v5, expect: {labels: {a: v5}, audit: contested}}
      - {as: portal, agent: manager, merge: *v2, expect: {audit: none}}
      - {as: operator, agent: manager, merge: *v3, expect: {labels: {a: v3}, audit: contested}}

  - name: a-confirmed-owners-name-cannot-be-borrowed
    policies: *strip
    steps:
      - {as: portal, agent: OpenAPI-Generator, create: *first}
      - {as: operator, agent: OpenAPI-Generator, merge: *v2, expect: {labels: {a: v1}, audit: stripped}}
      - {as: operator, merge: *unset, expect: {labels: {a: v1}, audit: stripped}}

  - name: a-shared-names-presumption-stops-no-nameless-removal
    policies: *strip
    before: [{as: portal, agent: OpenAPI-Generator, create: *first}]
    steps:
      - {as: operator, agent: OpenAPI-Generator, merge: *v2}
      - {as: portal, agent: OpenAPI-Generator, merge: *unset, expect: {labels: {a: null}, audit: unattributed}}
      - {as: portal, agent: OpenAPI-Generator, merge: *v3, expect: {labels: {a: v3}}}

  - name: another-names-presumption-stops-a-nameless-removal
    policies: *strip
    before: [{as: portal, create: *first}]
    steps:
      - {as: portal, merge: *v2}
      - {as: operator, merge: *unset, expect: {labels: {a: v2}, audit: stripped}}

  - name: a-listed-manager-is-confirmed
    policies: [{action: Strip, managers: [{names: [manager], writers: [*portal]}], rules: [{labels: ["*"]}]}]
    before: [{as: portal, agent: manager, create: *first}]
    steps:
      - {as: operator, agent: manager, merge: *v2, expect: {labels: {a: v1}}}
      - {as: portal, agent: manager, merge: *v3, expect: {labels: {a: v3}}}
      - as: operator
        agent: manager
        merge: *v2
        expect: {violations: [{owners: [{user: "system:serviceaccount:self-service:portal-api", manager: manager}]}]}

  - name: the-first-of-two-older-co-owners-to-write-does-not-win
    policies: *strip
    before: [{as: portal, create: *first}, *sync]
    steps:
      - {as: portal, merge: *v2, expect: {audit: none}}
      - {<<: *sync, expect: {labels: {a: v1}, audit: contested}}
      - {as: operator, merge: *v3, expect: {labels: {a: v1}}}

  - name: a-nameless-remover-that-puts-the-label-back-earns-nothing
    policies: *strip
    before: [{as: portal, create: *first}]
    steps:
      - {as: operator, merge: *unset, expect: {audit: unattributed}}
      - {as: operator, merge: *v2}
      - {as: portal, merge: *v3, expect: {labels: {a: v3}, audit: contested}}

  - name: the-control-plane-ends-a-tolerated-writers-stay
    policies: *audit
    before: [{as: alice, agent: kubectl-label, create: *first}]
    steps:
      - {as: operator, merge: *v2, expect: {audit: audited}}
      - {as: hpa, merge: *v3}
      - {as: operator, merge: *v4, expect: {audit: audited}}
      - {as: operator, merge: *v5, expect: {audit: audited}}

  - name: a-contest-goes-on-through-two-hot-fixes
    policies: *audit
    before: [{as: portal, create: *first}]
    steps:
      - {as: operator, merge: *v2, expect: {audit: audited}}
      - {as: portal, merge: *v3, expect: {audit: contested}}
      - {as: alice, merge: *v4}
      - {as: bob, merge: *v5}
      - {as: operator, merge: *v2, expect: {audit: contested}}
      - {as: portal, merge: *v3, expect: {audit: contested}}

  - name: an-applier-outlasts-two-hot-fixes-and-a-removal
    policies: *strip
    before: [*sync]
    steps:
      - {as: alice, merge: *v2}
      - {as: bob, merge: *v3}
      - {as: operator, merge: *unset, expect: {labels: {a: v3}}}
      - {as: alice, merge: *unset}
      - {<<: *sync, expect: {labels: {a: v1}, audit: none}}

  - name: argo-cd-outlasts-a-hot-fix-under-its-newer-name
    policies: *strip
    before: [{as: gitops, agent: argocd-application-controller, create: *first}]
    steps:
      - {as: alice, merge: *v2}
      - {as: gitops, fieldManager: argocd-controller, merge: *v3, expect: {labels: {a: v3}, audit: none}}

  - name: another-manager-does-not-outlast-a-hot-fix
    policies: *strip
    before: [{as: portal, create: *first}, {as: operator, merge: *v2}]
    steps:
      - {as: alice, merge: *v3}
      - {as: operator, merge: *v2, expect: {labels: {a: v3}, audit: stripped}}

  - name: a-persons-terraform-run-outlasts-another-persons-hot-fix
    policies: *strip
    steps:
      - {as: alice, agent: HashiCorp, create: *first}
      - {as: bob, merge: *v2}
      - {as: operator, agent: helm, merge: *v3, expect: {labels: {a: v2}}}
      - {as: gitops, agent: Terraform, merge: *v3, expect: {labels: {a: v3}, audit: none}}

  - name: terraform-removes-namelessly-what-a-person-wrote-with-it
    policies: *strip
    steps:
      - {as: alice, agent: HashiCorp, create: *first}
      - {as: gitops, agent: HashiCorp, merge: *unset, expect: {labels: {a: null}, audit: unattributed}}

  - name: terraform-removes-namelessly-after-a-hot-fix
    policies: *strip
    before: [{as: gitops, agent: HashiCorp, create: *first}]
    steps:
      - {as: alice, merge: *v2}
      - {as: gitops, agent: HashiCorp, merge: *unset, expect: {labels: {a: null}, audit: unattributed}}

  - name: a-persons-kubectl-is-no-such-tool
    policies: *strip
    steps:
      - {as: alice, agent: kubectl-create, create: *first}
      - {as: operator, agent: kubectl-create, merge: *v2, expect: {labels: {a: v1}}}

  - name: anyone-may-restart-a-read-only-deployment
    kind: Deployment
    apiServerOnly: the API server fills in defaults
    policies: [{action: Deny, rules: [{paths: [/spec], annotations: ["*"], owners: [*portal]}]}]
    steps:
      - {as: portal, create: {spec: *web}}
      - {as: operator, merge: *restarted, expect: {audit: none}}
      - {as: rival, kubectl: rollout restart deployment/NAME, expect: {audit: none}}
      - {as: rival, merge: {metadata: {annotations: {kubernetes.io/change-cause: why}}}, expect: {audit: none}}
      - {as: operator, merge: {metadata: {annotations: null}}, expect: {annotations: {kubernetes.io/change-cause: why}, audit: stripped}}

  - name: an-omitted-restart-is-put-back-under-deny
    kind: Deployment
    apiServerOnly: the API server fills in defaults
    policies: [{action: Deny, rules: [{paths: [/spec]}]}]
    steps:
      - {as: portal, create: {spec: *web}}
      - {as: operator, merge: *restarted}
      - as: portal
        replace: {spec: {<<: *web, replicas: 2}}
        expect: {values: {/spec/replicas: 2, /spec/template/metadata/annotations: {kubectl.kubernetes.io/restartedAt: now}}, audit: stripped}

  - name: audit-puts-no-bookkeeping-back
    kind: ConfigMap
    policies: [{rules: [{annotations: ["*"]}]}]
    steps:
      - {as: alice, create: {metadata: {annotations: {kubernetes.io/change-cause: why, n: "1"}}}}
      - {as: portal, merge: {metadata: {annotations: {kubernetes.io/change-cause: null}}}, expect: {annotations: {kubernetes.io/change-cause: null}, audit: audited}}

  - name: a-rule-that-names-bookkeeping-exactly-holds
    kind: ConfigMap
    policies: [{action: Deny, rules: [{annotations: [kubernetes.io/change-cause, kopf.zalando.org/state, deployment.kubernetes.io/revision]}]}]
    steps:
      - {as: portal, create: {metadata: {annotations: {kubernetes.io/change-cause: a, kopf.zalando.org/state: a}}}}
      - {as: hpa, merge: {metadata: {annotations: {deployment.kubernetes.io/revision: "1"}}}}
      - {as: operator, merge: {metadata: {annotations: {kubernetes.io/change-cause: b}}}, expect: {code: 403}}
      - {as: operator, merge: {metadata: {annotations: {kopf.zalando.org/state: b}}}, expect: {code: 403}}
      - {as: operator, merge: {metadata: {annotations: {deployment.kubernetes.io/revision: null}}}, expect: {code: 403}}

  - name: an-operators-state-is-not-covered-by-a-path-or-a-glob
    kind: ConfigMap
    policies: [{action: Deny, rules: [{paths: [/metadata], readOnly: true}, {annotations: [kopf.zalando.org/*], readOnly: true}]}]
    steps:
      - {as: portal, create: {metadata: {annotations: {kopf.zalando.org/state: a, my.example.com/last-handled-configuration: a}}}}
      - {as: operator, merge: {metadata: {annotations: {kopf.zalando.org/state: null, my.example.com/last-handled-configuration: b}}}, expect: {audit: none}}

  - name: changing-what-the-control-plane-wrote-is-still-refused
    policies: [{action: Deny, rules: [{labels: ["*"]}]}]
    steps:
      - {as: hpa, create: *first}
      - {as: operator, merge: *v2, expect: {code: 403}}
      - {as: operator, merge: {metadata: {labels: {a: null, mine: "1"}}}, expect: {labels: {a: v1, mine: "1"}, audit: stripped}}

  - name: a-persons-stale-put-frees-nothing
    policies: *strip
    steps:
      - {as: portal, create: {metadata: {labels: {keep: k}}}}
      - {cache: true}
      - {as: portal, merge: *v2}
      - {as: alice, putCached: {metadata: {resourceVersion: null, labels: {a: v2}}}}
      - {as: operator, merge: *v3, expect: {labels: {a: v2}}}
      - {as: operator, merge: *unset, expect: {labels: {a: v2}}}
      - {as: portal, merge: *v4, expect: {labels: {a: v4}, audit: none}}

  - name: a-stale-put-frees-nothing-on-an-older-object
    policies: *strip
    before:
      - {as: portal, create: {metadata: {labels: {keep: k}}}}
      - {cache: true}
      - {as: portal, merge: *v2}
    steps:
      - {as: alice, putCached: {metadata: {resourceVersion: null, labels: {a: v2}}}}
      - {as: operator, merge: *v3, expect: {labels: {a: v2}}}
      - {as: portal, merge: *v4, expect: {labels: {a: v4}, audit: none}}

  - name: an-apply-that-drops-a-field-gives-it-up
    policies: *strip
    steps:
      - *sync
      - {as: alice, fieldManager: kubectl, apply: {metadata: {labels: {a: v1}}}}
      - {as: gitops, fieldManager: delivery, apply: {}, expect: {labels: {a: v1}, audit: none}}
      - {as: gitops, merge: *v2, expect: {labels: {a: v1}, audit: stripped}}

  - name: a-restore-from-before-the-install-locks-nobody-out
    policies: *strip
    before: [{as: velero, agent: velero-server, create: *first}]
    steps:
      - {as: portal, merge: *v2, expect: {labels: {a: v2}, audit: none}}
      - {as: operator, merge: *v3, expect: {labels: {a: v2}}}

  - name: a-restorer-is-an-ordinary-writer-afterwards
    policies: *strip
    steps:
      - {as: portal, create: *first}
      - {as: velero, agent: velero-server, merge: *v2, expect: {labels: {a: v1}, audit: stripped}}

  - name: on-create-stops-no-restorer-no-owner-and-no-other-rule
    kind: ConfigMap
    policies:
      - action: Deny
        rules: [{labels: [a], owners: [*portal], onCreate: true}, {labels: [keep], readOnly: true}]
    steps:
      - {as: operator, create: *first, expect: {code: 403, violations: [{path: .metadata.labels.a, change: added}]}}
      - {as: operator, fieldManager: op, apply: *first, expect: {code: 403}}
      - {as: velero, create: *first, expect: {labels: {a: v1}, audit: none}}
      - {as: alice, delete: {}}
      - {as: portal, create: *first, expect: {labels: {a: v1, keep: k}, audit: none}}

  - name: on-create-under-audit-only-logs
    policies: [{rules: [{labels: [a], readOnly: true, onCreate: true}]}]
    steps:
      - {as: operator, create: *first, expect: {labels: {a: v1}, audit: audited}}

  - name: on-create-strips-a-part-of-a-document
    kind: ConfigMap
    policies:
      - action: Strip
        rules: [{paths: [/data/app], split: {document: yaml}}, {paths: [/data/app/admin], readOnly: true, onCreate: true}]
    steps:
      - {as: operator, create: {data: {app: "size: 1\nadmin: true\n"}}, expect: {values: {/data/app: "size: 1\n"}, audit: stripped}}

  - name: a-kept-hot-fix-outlasts-its-tool-and-the-grace
    policies: *keep
    steps:
      - {as: gitops, agent: helm, create: *first}
      - {as: alice, agent: helm, merge: *v2}
      - {as: gitops, agent: helm, merge: *v3, expect: {labels: {a: v2}, audit: stripped}}
      - {as: bob, merge: *unset}
      - {as: gitops, agent: helm, merge: *v3, wait: 2.1, expect: {labels: {a: null}, audit: stripped}}

  - name: a-team-shares-a-presumption-and-has-no-contest
    policies: [{action: Strip, teams: [{name: t, members: [*portal, {serviceAccount: delivery/agent}]}], rules: [{labels: ["*"]}]}]
    before: [{as: portal, agent: manager, create: *first}]
    steps:
      - {as: portal, agent: manager, merge: *v2}
      - {as: gitops, agent: manager, merge: *v3, expect: {labels: {a: v3}, audit: none}}
      - {as: portal, merge: *unset, expect: {labels: {a: null}, audit: none}}
      - {as: gitops, merge: *v4, expect: {labels: {a: v4}, audit: none}}

  - name: a-standing-exemption-is-not-logged
    policies:
      - action: Strip
        exempt: [{serviceAccount: operators/*, reason: all of them}, {serviceAccount: operators/mesh}]
        rules: [{labels: ["*"]}]
    steps:
      - {as: portal, create: *first}
      - {as: rival, merge: *v2, expect: {labels: {a: v2}, audit: none}}
      - {as: operator, merge: *v3, expect: {labels: {a: v3}, audit: exempted, violations: [{reason: all of them}]}}
      - {as: operator, merge: *v4, expect: {audit: none}}

  - name: like-warnings-become-one-with-the-message-and-the-way-out
    policies: [{action: Strip, rules: [{labels: ["*"], message: "Ask in\n#platform"}]}]
    steps:
      - {as: portal, create: *first}
      - as: operator
        merge: {metadata: {labels: {a: x, keep: x}}}
        expect:
          told: [".metadata.labels.a and .metadata.labels.keep: your changes were stripped", "Ask in #platform.", fieldkeeper release, " .metadata.labels.a .metadata.labels.keep"]
          violations: [{message: "Ask in #platform"}, {message: "Ask in #platform"}]

  - name: during-a-deletion-only-named-finalizers-are-judged
    kind: ConfigMap
    policies: [{action: Deny, rules: [{labels: ["*"], paths: [/metadata/finalizers]}]}]
    steps:
      - {as: portal, create: {metadata: {labels: {a: v1}, finalizers: [example.com/portal]}}}
      - {as: operator, json: [{op: add, path: /metadata/finalizers/-, value: example.com/mine}]}
      - {as: alice, delete: {}}
      - {as: operator, merge: {metadata: {finalizers: null}}, expect: {code: 403}}
      - as: operator
        merge: {metadata: {labels: {a: v2}, finalizers: [example.com/portal]}}
        expect: {labels: {a: v2}, values: {/metadata/finalizers: [example.com/portal]}, audit: none}
      - {as: alice, merge: {metadata: {finalizers: null}}, expect: {values: {/metadata/finalizers: null}}}

  - name: a-rule-on-all-metadata-holds-up-no-deletion
    kind: ConfigMap
    policies: [{action: Deny, rules: [{paths: [/metadata]}]}]
    steps:
      - {as: portal, create: {metadata: {finalizers: [example.com/portal]}}}
      - {as: alice, delete: {}}
      - {as: operator, merge: {metadata: {finalizers: null}}, expect: {values: {/metadata/finalizers: null}, audit: none}}

  - name: a-stated-scale-path-is-guarded-and-replicas-beside-it-is-not
    kind: Gadget
    policies: [{action: Strip, scalePath: .spec.size, rules: [{paths: [/spec/size], owners: [*portal]}]}]
    steps:
      - {as: portal, create: {spec: {size: 2}}}
      - {as: operator, subresource: scale, merge: {spec: {replicas: 0}}, expect: {values: {/spec/size: 2}, violations: [{path: .spec.size}]}}
      - {as: portal, subresource: scale, merge: {spec: {replicas: 3}}, expect: {values: {/spec/size: 3}, audit: none}}

  - name: an-unknown-scale-path-strips-nothing
    kind: Gadget
    policies: [{action: Strip, rules: [{paths: [/spec/replicas], readOnly: true}]}]
    steps:
      - {as: portal, create: {spec: {size: 2}}}
      - {as: operator, subresource: scale, merge: {spec: {replicas: 5}}, expect: {values: {/spec/size: 5}, audit: none}}
