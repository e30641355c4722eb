"""The compiled statistics that all three models share. `engine` is the one way in."""
