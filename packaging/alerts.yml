# Prometheus alert rules for unstale. UnstaleDown expects the scrape job to be named "unstale".
groups:
  - name: unstale
    rules:
      - alert: UnstaleDown
        expr: up{job="unstale"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: Read the copy's log. If it was the only copy, the cache is going stale.

      - alert: UnstaleNoActiveCopy
        expr: >-
          (max by (name) (max_over_time(unstale_active[1d])) unless on (name) unstale_active == 1)
          or absent(unstale_active)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No copy of unstale {{ $labels.name }} is active"
          description: Nothing deletes keys. Start a copy, and it resumes from the checkpoint.

      - alert: UnstaleBehind
        expr: unstale_lag_seconds > 30 and on (job, instance) unstale_active == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The cache is {{ $value | humanizeDuration }} behind MySQL"
          description: The status page of {{ $labels.instance }} shows which link is down or slow.

      - alert: UnstaleLinkDown
        expr: unstale_link_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach {{ $labels.kind }} {{ $labels.server }}"
          description: It keeps trying, and catches up when the server is back.

      - alert: UnstaleCheckpointStuck
        expr: unstale_unacknowledged_seconds > 300 and on (job, instance) unstale_active == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Work has been unfinished for {{ $value | humanizeDuration }}"
          description: A repeat, look-up or notification is waiting. The binlog must be kept until it is done.

      - alert: UnstaleErrors
        expr: increase(unstale_errors_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps having {{ $labels.part }} errors"
          description: The status page lists the recent ones.

      - alert: UnstaleFrequentSweeps
        expr: increase(unstale_sweeps_total[1h]) > 10
        labels: {severity: info}
        annotations:
          summary: "Sweeps are frequent, caused by {{ $labels.cause }}"
          description: A sweep removes more keys than changed, which lowers the hit rate.

      - alert: UnstaleRuleRemovesNothing
        expr: increase(unstale_keys_sent_total[6h]) > 100 and increase(unstale_keys_removed_total[6h]) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Rule {{ $labels.rule }} finds none of its keys cached"
          description: Its templates may not match the application's keys. Run `unstale check`.
