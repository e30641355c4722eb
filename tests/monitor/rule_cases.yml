rule_files: [../../deploy/prometheus-rules.yml]
evaluation_interval: 1m
tests:
  - name: a healthy service
    interval: 1m
    input_series:
      - {series: 'up{job="streambayes"}', values: 1x30}
      - {series: streambayes_ready, values: 1x30}
      - {series: streambayes_loop_silence_seconds, values: 0.1x30}
      - {series: streambayes_messages_total, values: 0+60000x30}
      - {series: streambayes_lag_messages, values: 500x30}
      - {series: streambayes_dead_letters_total, values: 0+1x30}
      - {series: streambayes_alarms_total, values: 3x30}
      - {series: 'streambayes_line_alarm{line="acknowledged",kind="no_better_than_guessing"}', values: 1x23 0x7}
      - {series: 'streambayes_line_silence_seconds{line="belt",partition="0"}', values: 1x30}
      - {series: 'streambayes_line_silence_seconds{line="belt",partition="1"}', values: 0+60x30}
      - {series: 'streambayes_line_silence_seconds{line="old recipe"}', values: 0+60x30}
      - {series: 'streambayes_line_resting{line="old recipe"}', values: 1x30}
      - {series: 'streambayes_line_frozen{line="belt"}', values: 0x30}
      - {series: 'streambayes_line_revision{line="belt"}', values: 1+9x30}
      - {series: 'streambayes_line_scored_total{line="belt"}', values: 0+9x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 25m, exp_samples: []}

  - name: everything wrong
    interval: 1m
    input_series:
      - {series: 'up{job="streambayes"}', values: 0x30}
      - {series: streambayes_ready, values: 0x30}
      - {series: streambayes_loop_silence_seconds, values: 0+60x30}
      - {series: streambayes_messages_total, values: 0+60000x30}
      - {series: streambayes_lag_messages, values: 50000x30}
      - {series: streambayes_dead_letters_total, values: 0+6000x30}
      - {series: 'streambayes_alarms_total{kind="foreign_rose"}', values: 0x22 1x7}
      - {series: 'streambayes_alarms_total{kind="sensor_stuck"}', values: 0x22 1x7}
      - {series: 'streambayes_line_alarm{line="belt",kind="sensor_stuck",sensor="tail"}', values: _x23 1x7}
      - {series: 'streambayes_line_alarm{line="noise",kind="no_better_than_guessing"}', values: 1x30}
      - {series: 'streambayes_line_silence_seconds{line="belt"}', values: 0+60x30}
      - {series: 'streambayes_line_resting{line="belt"}', values: 0x30}
      - {series: 'streambayes_service_alarm_active{kind="labels_unmatched"}', values: 1x30}
      - {series: 'streambayes_service_alarm_active{kind="labels_ambiguous"}', values: 1x30}
      - {series: 'streambayes_line_frozen{line="frozen"}', values: 1x30}
      - {series: 'streambayes_line_revision{line="frozen"}', values: 7x30}
      - {series: 'streambayes_line_scored_total{line="frozen"}', values: 0+9x30}
      - {series: 'streambayes_line_frozen{line="doubting"}', values: 0x30}
      - {series: 'streambayes_line_revision{line="doubting"}', values: 7x30}
      - {series: 'streambayes_line_scored_total{line="doubting"}', values: 0+9x30}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: "{}", value: 14}]
    alert_rule_test:
      - alertname: StreambayesAlarm
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, line: belt, kind: sensor_stuck, sensor: tail}
            exp_annotations: {summary: "Line belt: sensor_stuck (tail)."}
          - exp_labels: {severity: warning, line: noise, kind: no_better_than_guessing}
            exp_annotations: {summary: "Line noise: no_better_than_guessing."}
      - alertname: StreambayesLineSilent
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, line: belt}
            exp_annotations: {summary: "Line belt has had no reading for 3m 0s."}

  - name: a gateway whose messages are refused
    interval: 1m
    input_series:
      - {series: 'streambayes_service_alarm_active{partition="0",kind="messages_refused"}', values: 1x5}
      - {series: 'streambayes_service_alarm_active{partition="1",kind="messages_refused"}', values: 0x5}
    alert_rule_test:
      - alertname: StreambayesMessagesRefused
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, partition: "0", kind: messages_refused}
            exp_annotations: {summary: "Partition 0 refuses most messages. The log and the dashboard suggest settings."}
