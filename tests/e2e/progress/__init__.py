"""Increments, resumed runs, swaps, and the settings that come from a database."""
