# A Prometheus rule file. It expects the pods to be scraped as job="fieldkeeper".
groups:
  - name: fieldkeeper
    rules:
      - alert: FieldkeeperDown
        expr: absent(up{job="fieldkeeper"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Fieldkeeper pod answers.
          description: Writes pass unchecked or are refused, as failurePolicy says. Look at the pods.

      - alert: FieldkeeperUnreachable
        expr: max(fieldkeeper_reachable) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The API server does not reach Fieldkeeper.
          description: The pods run, but their probes do not come back. Their log names the cause.

      - alert: FieldkeeperFailingOpen
        expr: sum(rate(apiserver_admission_webhook_fail_open_count{name=~".*fieldkeeper\\.dev"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Writes pass unchecked because calls to Fieldkeeper fail.
          description: The API server's log says why. Look for time-outs, a starved pod or a bad certificate.

      - alert: FieldkeeperNotRegistered
        expr: max(fieldkeeper_registered) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Fieldkeeper cannot write its webhook configurations.
          description: New and changed policies are not in force. The pods' log names the cause.

      - alert: FieldkeeperPaused
        expr: max(fieldkeeper_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Fieldkeeper has been paused for an hour.
          description: Nothing is protected. Remove the annotation fieldkeeper.dev/paused from its webhook configurations.

      - alert: FieldkeeperPolicyNotReady
        expr: max(fieldkeeper_policies_not_ready) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An OwnershipPolicy has a fault.
          description: Run fieldkeeper status, which names the cause.

      - alert: FieldkeeperInternalErrors
        expr: sum(increase(fieldkeeper_errors_total{kind=~"internal|too_large|overloaded"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Fieldkeeper could not judge some writes.
          description: They passed or failed by their policy's failurePolicy. The pods' log names the cause.

      - alert: FieldkeeperLate
        expr: sum(increase(fieldkeeper_errors_total{kind="late"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Fieldkeeper could not judge some writes in time.
          description: >-
            They passed unchecked or were refused, as failurePolicy says. For the objects and the writers, run
            kubectl get events -A --field-selector reason=WriteLate. Give the pods more CPU, or add replicas.

      - alert: FieldkeeperLoop
        expr: time() - max by (policy, resource) (fieldkeeper_last_loop_timestamp_seconds) < 120
        labels: {severity: warning}
        annotations:
          summary: Policy {{ $labels.policy }} has put a writer of {{ $labels.resource }} in a reconcile loop.
          description: >-
            What is left of each stripped write wakes the writer again. For the object, the writer and the field, run
            kubectl get events -A --field-selector reason=WriteLoop, or read the pods' log. Make the writer leave the
            field alone, let it write the field, or use the action Deny.

      - alert: FieldkeeperClusterErrors
        expr: sum by (task) (rate(fieldkeeper_cluster_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Fieldkeeper's task {{ $labels.task }} keeps failing.
          description: The pods' log names the cause. It is often a missing right.

      - alert: FieldkeeperUnverifiedReviews
        expr: sum(rate(fieldkeeper_unverified_reviews_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Fieldkeeper keeps getting reviews that lack the secret of its registered paths.
          description: >-
            They are answered, and left out of the history. The pods' log names the sender's address. If that is the
            API server, the pods cannot update their webhook configurations, and the log says why.

      - alert: FieldkeeperSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(fieldkeeper_review_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One review in a hundred takes over half a second.
          description: The API server gives up after two. Give the pods more CPU, or add replicas.

      - alert: FieldkeeperCertificateExpiring
        expr: min(fieldkeeper_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Fieldkeeper's certificate expires within a week.
          description: Every call fails after that. Renew it, or find out why its renewal fails.

      - alert: FieldkeeperCAExpiring
        expr: min(fieldkeeper_ca_expiry_timestamp_seconds > 0) - time() < 30 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The CA of Fieldkeeper's certificate expires within 30 days.
          description: Every call fails after that. Renew it, or find out why its renewal fails.

      - alert: FieldkeeperAuditLinesDropped
        expr: sum(increase(fieldkeeper_audit_dropped_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Fieldkeeper's audit log has gaps.
          description: Decisions go on. The log's disk is full, or its reader is too slow.

      - alert: FieldkeeperRecordOverflow
        expr: sum(increase(fieldkeeper_record_overflows_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: An object has more covered fields than its record holds.
          description: The rest are judged by manager names alone. Narrow the rules, or declare owners.

      - alert: FieldkeeperFight
        expr: sum by (policy, resource) (rate(fieldkeeper_decisions_total{decision=~"stripped|denied"}[5m])) > 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: A writer keeps running into policy {{ $labels.policy }} on {{ $labels.resource }}.
          description: Nothing is lost, but the writer may be retrying for ever. Run fieldkeeper audit --cluster.
