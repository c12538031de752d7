"""Scenarios, measures and plots."""
