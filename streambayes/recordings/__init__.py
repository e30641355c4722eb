"""Recordings as people save them, read as batches of readings. `recording.Recording` is the way in."""
