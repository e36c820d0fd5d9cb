# `split: {document: lines}` on texts in which blocks have lines in common.
anchors:
  - &lines [{action: Strip, rules: [{paths: [/data/doc], split: {document: lines}}]}]
  - &root ".:53 {\n  errors\n  cache 30\n}\n"
  - &corp "corp:53 {\n  errors\n  forward . 10.0.0.2\n}\n"
  - &both ".:53 {\n  errors\n  cache 30\n}\ncorp:53 {\n  errors\n  forward . 10.0.0.2\n}\n"
  - &pem-a "-----BEGIN CERTIFICATE-----\nMIIB\nYWFh\n-----END CERTIFICATE-----\n"
  - &pem-b "-----BEGIN CERTIFICATE-----\nMIIB\nYmJi\n-----END CERTIFICATE-----\n"
cases:
  # k3s-io/k3s#9223. Blocks end in the same line.
  - name: repeated-lines-stay-whole
    kind: ConfigMap
    policies: *lines
    steps:
      - {as: operator, create: {data: {doc: *root}}}
      - {as: alice, merge: {data: {doc: *both}}}
      - {as: operator, merge: {data: {doc: *root}}, wait: 1.1, expect: {unchanged: true}}
      - {as: operator, merge: {data: {doc: ".:53 {\n  errors\n  cache 60\n}\n"}}, expect: {values: {/data/doc: ".:53 {\n  errors\n  cache 60\n}\ncorp:53 {\n  errors\n  forward . 10.0.0.2\n}\n"}}}

  - name: each-writer-sends-only-its-own-block
    kind: ConfigMap
    policies: *lines
    steps:
      - {as: gitops, create: {data: {doc: *root}}}
      - {as: operator, merge: {data: {doc: *corp}}, expect: {values: {/data/doc: *both}}}
      - {as: operator, merge: {data: {doc: *corp}}, wait: 1.1, expect: {unchanged: true}}
      - {as: gitops, merge: {data: {doc: ""}}, expect: {values: {/data/doc: *corp}}}
      # The lines that were the second of their kind are now the first, and have kept their owner.
      - {as: gitops, merge: {data: {doc: "corp:53 {\n  forward . 10.0.0.2\n}\n"}}, expect: {values: {/data/doc: *corp}}}
      - {as: operator, merge: {data: {doc: "corp:53 {\n  forward . 10.0.0.2\n}\n"}}, expect: {audit: none}}

  - name: a-block-put-first-takes-nobodys-lines
    kind: ConfigMap
    policies: [{action: Deny, rules: [{paths: [/data/doc], split: {document: lines}}]}]
    steps:
      - {as: gitops, create: {data: {doc: *corp}}}
      - {as: operator, merge: {data: {doc: *both}}, expect: {audit: none}}
      - {as: operator, merge: {data: {doc: ".:53 {\n  errors\n  cache 30\n}\ncorp:53 {\n  forward . 10.0.0.2\n}\n"}}, expect: {code: 403}}
      - {as: operator, merge: {data: {doc: *corp}}, expect: {audit: none}}
      - {as: gitops, merge: {data: {doc: ""}}, expect: {audit: none}}

  - name: a-removed-block-stays-out-whole-and-holds-up-no-other
    kind: ConfigMap
    policies: *lines
    steps:
      - {as: gitops, create: {data: {doc: *both}}}
      - {as: gitops, merge: {data: {doc: *root}}}
      - {as: operator, merge: {data: {doc: *both}}, wait: 1.1, expect: {unchanged: true, audit: stripped}}
      - {as: operator, merge: {data: {doc: ".:53 {\n  errors\n  cache 30\n}\nlab:53 {\n  errors\n}\n"}}, expect: {audit: none}}

  - name: a-foreign-line-is-not-left-outside-its-block
    kind: ConfigMap
    policies: *lines
    steps:
      - {as: gitops, create: {data: {doc: "a {\n  x\n}\n"}}}
      - {as: operator, merge: {data: {doc: "a {\n  y\n}\n"}}, expect: {values: {/data/doc: "a {\n  x\n  y\n}\n"}}}
      - {as: gitops, merge: {data: {doc: "b {\n  x\n}\n"}}, wait: 1.1, expect: {unchanged: true, told: [outside its block]}}

  - name: a-new-key-stays-in-its-section
    kind: ConfigMap
    policies: *lines
    steps:
      - {as: gitops, create: {data: {doc: "[mail]\nenabled = true\n"}}}
      - {as: operator, merge: {data: {doc: "[chat]\nenabled = true\n"}}}
      - {as: gitops, merge: {data: {doc: "debug = 1\n[mail]\nenabled = false\nport = 25\n"}}, expect: {values: {/data/doc: "debug = 1\n[mail]\nenabled = false\nport = 25\n[chat]\nenabled = true\n"}}}

  - name: blocks-that-start-alike-go-by-what-they-hold
    kind: ConfigMap
    policies: *lines
    steps:
      - {as: gitops, create: {data: {doc: "server {\n  listen 80;\n  name a;\n  root /1;\n}\n"}}}
      - {as: operator, merge: {data: {doc: "server {\n  listen 80;\n  name b;\n}\nserver {\n  listen 80;\n  name a;\n  root /1;\n}\n"}}, expect: {audit: none}}
      - {as: gitops, merge: {data: {doc: "server {\n  listen 80;\n  name a;\n  root /2;\n}\n"}}, expect: {values: {/data/doc: "server {\n  listen 80;\n  name b;\n}\nserver {\n  listen 80;\n  name a;\n  root /2;\n}\n"}}}
      - {as: operator, merge: {data: {doc: ""}}, expect: {values: {/data/doc: "server {\n  listen 80;\n  name a;\n  root /2;\n}\n"}}}

  - name: a-certificate-is-one-part
    kind: ConfigMap
    policies: *lines
    steps:
      - {as: gitops, create: {data: {doc: *pem-a}}}
      - {as: operator, merge: {data: {doc: *pem-b}}, expect: {values: {/data/doc: "-----BEGIN CERTIFICATE-----\nMIIB\nYWFh\n-----END CERTIFICATE-----\n-----BEGIN CERTIFICATE-----\nMIIB\nYmJi\n-----END CERTIFICATE-----\n"}}}
      - {as: gitops, merge: {data: {doc: ""}}, expect: {values: {/data/doc: *pem-b}}}

  - name: a-rule-that-names-a-line-covers-it-in-every-block
    kind: ConfigMap
    policies: [{action: Strip, rules: [{paths: [/data/doc], split: {document: lines}}, {paths: ['.data.doc[="  log"]'], readOnly: true}]}]
    steps:
      - {as: alice, create: {data: {doc: "a {\n  log\n}\nb {\n  x\n}\n"}}}
      - {as: operator, merge: {data: {doc: "a {\n  log\n}\nb {\n  x\n  log\n}\nc {\n  log\n}\n"}}, wait: 1.1, expect: {unchanged: true}}
