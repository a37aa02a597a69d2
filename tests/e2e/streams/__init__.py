"""Kafka, and the change messages that come through it."""
