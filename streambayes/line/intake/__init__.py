"""From raw values to a model's rows: what values mean, and how a line grows within its limits."""
