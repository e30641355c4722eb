"""What goes wrong in a plant, played on public data."""
