"""One line's test-then-train loop: labels by id, scores, decisions and alarms. No I/O and no clock."""
