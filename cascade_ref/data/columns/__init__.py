"""Ordinary columns as numbers, dates and targets. docs/columns.md gives the rules."""
