"""Hooks and editor set-up for coding agents."""
