# Example alert rules for Prometheus. They expect a scrape job named kingfleet,
# with every node as a target. docs/operations.md describes the metrics.
groups:
  - name: kingfleet
    rules:
      - alert: KingfleetDown
        expr: up{job="kingfleet"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Its log says why it stopped."

      - alert: KingfleetNotReady
        expr: kingfleet_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} serves no devices. /readyz says why."

      - alert: KingfleetSlotsUnowned
        expr: sum by (job) (kingfleet_slots_owned) < 1024
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Only {{ $value }} slots have an owner. Check ZooKeeper, and kingfleet cluster status."

      - alert: KingfleetZooKeeperUnreachable
        expr: kingfleet_zookeeper_unreachable == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach ZooKeeper, and can take over no slots."

      - alert: KingfleetRingUnsettled
        expr: increase(kingfleet_ring_changes_total[15m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "Slots keep moving on {{ $labels.instance }}. Look for a node that restarts or pauses."

      - alert: KingfleetDiskFull
        expr: kingfleet_disk_full == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} takes no readings, and stores commands in a reserve. Free some disk space."

      - alert: KingfleetCommitsLag
        expr: kingfleet_commit_lag_seconds > 5
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot store {{ $labels.lane }} in time. Check the disk or the database."

      - alert: KingfleetEmergenciesSlow
        expr: >
          histogram_quantile(0.99, sum by (job, le) (rate(kingfleet_delivery_latency_seconds_bucket{priority="emergency"}[10m]))) > 10
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of connected devices took more than 10 s to get an emergency."

      - alert: KingfleetRunsLate
        expr: histogram_quantile(0.99, sum by (job, le) (rate(kingfleet_run_lateness_seconds_bucket[10m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of runs start more than 5 s late. Check the store, and jobs that queue."

      - alert: KingfleetRunsMissed
        expr: increase(kingfleet_runs_total{status=~"missed|lost"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Runs were {{ $labels.status }} on {{ $labels.instance }}. See kingfleet alerts."

      - alert: KingfleetDevicesDropped
        expr: sum by (job) (kingfleet_devices_connected) < 0.8 * sum by (job) (kingfleet_devices_connected offset 15m)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A fifth of the devices have gone. Check the network, the certificate and the causes of disconnects."

      - alert: KingfleetLoginsRefused
        expr: rate(kingfleet_disconnects_total{cause=~"bad_login|unavailable"}[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing devices, as {{ $labels.cause }}."

      - alert: KingfleetAPIFailing
        expr: rate(kingfleet_api_answers_total{code="503"}[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The API of {{ $labels.instance }} cannot use its store. Its log has the cause."

      - alert: KingfleetFilesRunningOut
        expr: process_open_fds / process_max_fds > 0.8 and on (instance) kingfleet_ready
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near its open-file limit. Raise LimitNOFILE, or add a node."
