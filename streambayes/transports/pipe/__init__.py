"""The service on JSON Lines: its input, its state file and its loop."""
