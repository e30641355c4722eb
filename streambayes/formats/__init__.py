"""Bytes to values and back: messages, model files and recordings."""
