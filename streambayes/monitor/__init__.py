"""What an operator sees: the terminal summary, the report, the dashboard and Prometheus metrics."""
