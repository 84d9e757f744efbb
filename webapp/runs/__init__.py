"""Runs: what they read, what they store, and how a worker carries them out."""
