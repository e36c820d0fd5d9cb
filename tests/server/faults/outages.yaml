# Stories under the default failurePolicy. In an `unseen` step the webhooks are registered, and no pod answers.
anchors:
  - &labels [{action: Strip, rules: [{labels: ['*']}]}]
  - &gold {as: portal, create: {metadata: {labels: {tier: gold}}}}
  - &silver {metadata: {labels: {tier: silver}}}
  - &refused {code: 500, unchanged: true}
  - &portal {serviceAccount: self-service/portal-api}

cases:
  - name: stale-patch-loses-nothing
    policies: *labels
    steps:
      - *gold
      - {as: operator, unseen: true, merge: *silver, expect: *refused}
      - {as: operator, unseen: true, merge: {metadata: {labels: {tier: null}}}, expect: *refused}
      - {as: operator, unseen: true, agent: portal, merge: *silver, expect: *refused}
      - {as: operator, unseen: true, agent: portal, wait: 1, merge: *silver, expect: *refused}
      - {as: operator, unseen: true, fieldManager: pipelines, force: 'true', apply: *silver, expect: *refused}

  - name: stale-put-loses-nothing
    policies: *labels
    steps:
      - {as: operator, create: {metadata: {labels: {seen: '1'}}}}
      - {cache: true}
      - {as: portal, merge: {metadata: {labels: {tier: gold}}}}
      - {as: operator, unseen: true, putCached: {metadata: {resourceVersion: null}}, expect: *refused}
      - {as: operator, unseen: true, putCached: {}, expect: {code: 409}}

  - name: declared-owner-holds-on-an-older-object
    policies: [{action: Deny, rules: [{labels: [tier], owners: [*portal]}]}]
    before:
      - {as: operator, create: *silver}
    steps:
      - {as: portal, unseen: true, merge: {metadata: {labels: {tier: gold}}}, expect: {labels: {tier: gold}}}
      - {as: operator, unseen: true, merge: *silver, expect: *refused}
      - {as: portal, unseen: true, merge: {metadata: {labels: {tier: null}}}, expect: {labels: {tier: null}}}
      - {as: operator, unseen: true, merge: *silver, expect: *refused}

  - name: a-hot-fix-is-kept-from-a-stranger
    policies: *labels
    steps:
      - *gold
      - {as: alice, kubectl: label --overwrite namespace NAME tier=tin}
      - {as: operator, unseen: true, merge: *silver, expect: *refused}
      - {as: portal, unseen: true, merge: {metadata: {labels: {tier: gold}}}, expect: {labels: {tier: gold}}}

  - name: rightful-writes-go-on
    policies: *labels
    before:
      - {as: rival, create: {metadata: {labels: {mesh: '1'}}}}
    steps:
      - {as: portal, merge: {metadata: {labels: {tier: gold, cost: a}}}}
      - as: portal
        unseen: true
        merge: {metadata: {labels: {tier: tin, cost: null, team: b}}}
        expect: {labels: {tier: tin, cost: null, team: b}}
      - {as: rival, unseen: true, merge: {metadata: {labels: {mesh: '2'}}}, expect: {labels: {mesh: '2'}}}
      - {as: operator, unseen: true, merge: {metadata: {labels: {seen: '1', tier: tin}}}, expect: {labels: {seen: '1'}}}
      - {as: alice, unseen: true, kubectl: label --overwrite namespace NAME tier=lead, expect: {labels: {tier: lead}}}
      # What was added in the outage is safe too, by its claim.
      - {as: operator, unseen: true, merge: {metadata: {labels: {team: c}}}, expect: *refused}

  - name: audit-and-warn-refuse-nothing
    policies:
      - {action: Audit, rules: [{labels: ['*']}]}
      - {action: Warn, rules: [{labels: [tier], readOnly: true}]}
    steps:
      - *gold
      - {as: operator, unseen: true, merge: *silver, expect: {labels: {tier: silver}}}

  - name: each-policy-keeps-its-own-failure-policy
    policies:
      - {action: Strip, failurePolicy: Ignore, rules: [{labels: [ignore*]}]}
      - {action: Strip, failurePolicy: Protect, rules: [{labels: [protect*]}]}
      - {action: Strip, failurePolicy: Fail, rules: [{labels: [fail*]}]}
    steps:
      - {as: portal, create: {metadata: {labels: {ignore: a, protect: a, fail: a}}}}
      - {as: operator, merge: {metadata: {labels: {protect: b, fail: b}}}, expect: {unchanged: true, audit: stripped}}
      - {as: operator, unseen: true, merge: {metadata: {labels: {ignore: b}}}, expect: {labels: {ignore: b}}}
      - {as: operator, unseen: true, merge: {metadata: {labels: {protect: b}}}, expect: *refused}
      - {as: operator, unseen: true, merge: {metadata: {labels: {protect-new: b}}}, expect: {labels: {protect-new: b}}}
      - {as: operator, unseen: true, merge: {metadata: {labels: {fail-new: b}}}, expect: *refused}

  - name: keys-of-a-config-map
    kind: ConfigMap
    policies: [{action: Strip, rules: [{paths: [/data, /binaryData], annotations: ['*']}]}]
    steps:
      - {as: portal, create: {metadata: {annotations: {a: '1'}}, data: {a: '1'}, binaryData: {b: YQ==}}}
      - {as: operator, unseen: true, merge: {data: {a: '2'}}, expect: *refused}
      - {as: operator, unseen: true, merge: {data: null}, expect: *refused}
      - {as: operator, unseen: true, merge: {binaryData: {b: Yg==}}, expect: *refused}
      - {as: operator, unseen: true, merge: {metadata: {annotations: null}}, expect: *refused}
      - {as: operator, unseen: true, merge: {data: {c: '1'}}, expect: {values: {/data/c: '1'}}}
      - {as: portal, unseen: true, merge: {data: {a: null}}, expect: {values: {/data/a: null}}}

  - name: keys-of-a-secret
    kind: Secret
    policies: [{action: Strip, rules: [{paths: [/data]}]}]
    steps:
      - {as: portal, create: {stringData: {a: '1'}}}
      - {as: operator, unseen: true, merge: {stringData: {a: '2'}}, expect: *refused}
      - {as: portal, unseen: true, fieldManager: portal, force: 'true', apply: {stringData: {a: '3'}}, expect: {values: {/data/a: Mw==}}}

  - name: a-guarded-label-cannot-be-created
    kind: ConfigMap
    policies: [{action: Deny, rules: [{labels: [tier], owners: [*portal], onCreate: true}]}]
    steps:
      - {as: operator, unseen: true, create: *silver, expect: {code: 500}}
      - {as: velero, unseen: true, dryRun: All, create: *silver}
      - {as: portal, unseen: true, dryRun: All, create: *silver}
      - {as: operator, unseen: true, create: {metadata: {labels: {other: a}}}, expect: {labels: {other: a}}}

  - name: what-a-person-set-long-ago-is-not-wiped
    policies: *labels
    before:
      - {as: operator, create: {metadata: {labels: {seen: '1'}}}}
      - {as: alice, kubectl: label namespace NAME tier=gold}
    steps:
      - {as: operator, unseen: true, merge: {metadata: {labels: {tier: null}}}, expect: *refused}

  - name: what-the-control-plane-set-holds-up-nobody
    policies: *labels
    steps:
      - *gold
      - {as: hpa, merge: {metadata: {labels: {revision: '1'}}}}
      - {as: portal, unseen: true, merge: {metadata: {labels: {revision: null, tier: tin}}}, expect: {labels: {tier: tin}}}

  - name: a-record-of-0-2-is-enough
    policies: *labels
    before:
      - *gold
      - as: alice
        json:
          - op: add
            path: /metadata/managedFields/0
            value:
              manager: fieldkeeper
              operation: Apply
              apiVersion: v1
              fieldsType: FieldsV1
              fieldsV1:
                f:fieldkeeper.dev/record:
                  'f:1 [[["system:serviceaccount:self-service:portal-api","portal",0]],[[[0],["portal"],0,0]],[[0,"g9nr4mwmZZ"]],0]':
                    f:owns system:serviceaccount:self-service:portal-api:
                      f:as portal: {f:metadata/labels: {f:tier: {}}}
    steps:
      - {as: operator, agent: portal, merge: *silver, expect: {labels: {tier: gold}}}
      - {as: operator, unseen: true, merge: *silver, expect: *refused}
      - {as: operator, unseen: true, merge: {metadata: {labels: {tier: null}}}, expect: *refused}
      - {as: portal, unseen: true, agent: other, merge: {metadata: {labels: {tier: tin}}}, expect: {labels: {tier: tin}}}
      - {as: portal, merge: {metadata: {labels: {tier: lead}}}, expect: {labels: {tier: lead}}}
      - {as: operator, unseen: true, merge: *silver, expect: *refused}
