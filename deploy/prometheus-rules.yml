# Alerts on streambayes's /metrics. A target is ours if its job's name contains "streambayes", if it has the label of
# our Kubernetes manifest, or if it has served our metrics in the last day.
groups:
  - name: streambayes-service
    rules:
      - alert: StreambayesDown
        expr: >-
          up{job=~".*streambayes.*"} == 0
          or up{app_kubernetes_io_name="streambayes"} == 0
          or (up == 0 and on (job, instance) last_over_time(streambayes_ready[1d]))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      # A pod that crashes from its first start may never be scraped at all.
      - alert: StreambayesAbsent
        expr: absent(streambayes_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No streambayes service is being scraped. It may be in a crash loop."
      # Each restart ends the other alerts' waiting time.
      - alert: StreambayesRestarting
        expr: changes(up[15m]) >= 6 and on (job, instance) last_over_time(streambayes_ready[1d])
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has stopped three times or more in 15 minutes. Its last log line says why."
      - alert: StreambayesStuck
        expr: streambayes_loop_silence_seconds > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The loop of {{ $labels.instance }} has stood still for {{ $value | humanizeDuration }}."
      - alert: StreambayesNotReady
        expr: streambayes_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} delivers no answers. Its log says why."
      - alert: StreambayesBehind
        expr: streambayes_lag_messages > 10 * rate(streambayes_messages_total[5m]) + 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} is over ten seconds behind: {{ $value | humanize }} messages."
      - alert: StreambayesMessagesRefused
        expr: streambayes_service_alarm_active{kind="messages_refused"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Partition {{ $labels.partition }} refuses most messages. The log and the dashboard suggest settings."
      - alert: StreambayesLabelsUnmatched
        expr: streambayes_service_alarm_active{kind="labels_unmatched"} > 0
        labels: {severity: warning}
        annotations:
          summary: "Labels on the labels topic find no reading. Check their ids, and see the dead letters."
      - alert: StreambayesLabelsAmbiguous
        expr: streambayes_service_alarm_active{kind="labels_ambiguous"} > 0
        labels: {severity: critical}
        annotations:
          summary: "Labels on the labels topic are learned for several readings that share an id. Give each its line."
      - alert: StreambayesDeadLetters
        expr: rate(streambayes_dead_letters_total[5m]) / rate(streambayes_messages_total[5m]) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} refuses {{ $value | humanizePercentage }} of its messages."

  - name: streambayes-lines
    rules:
      # An alarm has the value 0 once it is acknowledged, and while its line rests.
      - alert: StreambayesAlarm
        expr: max_over_time(streambayes_line_alarm[5m]) > 0 unless streambayes_line_alarm == 0
        labels: {severity: warning}
        annotations:
          summary: "Line {{ $labels.line }}: {{ $labels.kind }}{{ with $labels.sensor }} ({{ . }}){{ end }}."
      # On a fast line an alarm can come and go between two scrapes. Only the counter then shows it.
      - alert: StreambayesBriefAlarm
        expr: >-
          increase(streambayes_alarms_total[5m]) > 0
          unless on (job, instance, partition, kind) max_over_time(streambayes_line_alarm[5m])
        labels: {severity: info}
        annotations:
          summary: "Partition {{ $labels.partition }} had an alarm: {{ $labels.kind }}. The dashboard names the line."
      - alert: StreambayesNoBetterThanGuessing
        expr: streambayes_line_alarm{kind="no_better_than_guessing"} > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Line {{ $labels.line }} has sorted no better than guessing for 15 minutes."
      # A line may be on several partitions, and is silent only if all are. One that was changed over from rests.
      - alert: StreambayesLineSilent
        expr: >-
          min by (job, line) (streambayes_line_silence_seconds) > 120
          unless max by (job, line) (streambayes_line_resting) == 1
        labels: {severity: warning}
        annotations:
          summary: "Line {{ $labels.line }} has had no reading for {{ $value | humanizeDuration }}."
      - alert: StreambayesLineFrozen
        expr: max by (job, line) (streambayes_line_frozen) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Line {{ $labels.line }} is frozen, and learns nothing until it is resumed."
      # Labels that arrive raise the revision, unless the line is frozen or doubts them.
      - alert: StreambayesLineNotLearning
        expr: >-
          changes(streambayes_line_revision[15m]) == 0
          and increase(streambayes_line_scored_total[15m]) > 0
          and max_over_time(streambayes_line_frozen[15m]) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Line {{ $labels.line }} gets labels, but its model's revision has not risen for 15 minutes."
