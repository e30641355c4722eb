"""The two published experiments that the models come from, streamed and checked against batch arithmetic."""
