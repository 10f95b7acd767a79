"""pairclust and its rivals, side by side."""
