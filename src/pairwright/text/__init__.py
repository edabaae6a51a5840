"""The task, and the one way from text to tokens and back. Start at `transform.py`."""
