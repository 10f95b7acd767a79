"""Photos to faces."""
