"""Pair classification on how two clusters relate, applied over rounds. No feature is a coordinate."""
