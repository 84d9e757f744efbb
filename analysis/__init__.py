"""Psychometrics on arrays and data frames, with no knowledge of the web application."""
