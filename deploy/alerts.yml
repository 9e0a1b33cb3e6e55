# Prometheus alert rules for rasterd. They expect its scrape job to be named "rasterd".
groups:
  - name: rasterd
    rules:
      - alert: RasterdDown
        expr: up{job="rasterd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: RasterdNotReady
        expr: rasterd_ready == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} takes no jobs; its /ready says why"

      - alert: RasterdDeviceOut
        expr: rasterd_device_state{state=~"lost|failed"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} is out until a restart; /v1/devices says why"

      - alert: RasterdFallingBack
        expr: rate(rasterd_fallbacks_total[5m]) > 0.05 * rate(rasterd_jobs_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Jobs keep leaving {{ $labels.device }} of {{ $labels.instance }} to finish elsewhere"

      - alert: RasterdWorkersCrashing
        expr: increase(rasterd_sandbox_workers_ended_total{reason="crashed"}[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "Files keep crashing the workers of {{ $labels.instance }}; its log has their formats"

      - alert: RasterdFailingRequests
        expr: |
          sum without (route, status) (rate(rasterd_requests_total{route=~"/v1/.*|/img/.*|imgproxy", status=~"5.."}[5m]))
          / sum without (route, status) (rate(rasterd_requests_total{route=~"/v1/.*|/img/.*|imgproxy"}[5m])) > 0.02
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses or fails over 2% of requests; rasterd_errors_total has the causes"

      - alert: RasterdSlowQueue
        expr: histogram_quantile(0.95, rate(rasterd_queue_wait_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Jobs wait over a second on {{ $labels.instance }}; add capacity"

      - alert: RasterdMemoryNearLimit
        expr: avg_over_time(rasterd_memory_reserved_bytes[5m]) > 0.9 * rasterd_memory_limit_bytes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Jobs on {{ $labels.instance }} use nearly all of the setting memory"

      - alert: RasterdStoreNearlyFull
        expr: rasterd_store_bytes > 0.9 * rasterd_store_limit_bytes unless rasterd_store_disk_limit_bytes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Stored images on {{ $labels.instance }} use nearly all of the setting store-memory"

      - alert: RasterdStoreDiskNearlyFull
        expr: rasterd_store_disk_bytes > 0.8 * rasterd_store_disk_limit_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Stored images on {{ $labels.instance }} use most of the setting store-disk"

      - alert: RasterdStoreFailing
        expr: increase(rasterd_store_failures_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The store-dir of {{ $labels.instance }} is full, failing or damaged; the log says which"
