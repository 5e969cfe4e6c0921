"""Reads the logs of evaluation tools."""
