"""Proficiency profiles: Gaussian mixtures of scores."""
