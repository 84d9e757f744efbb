"""Rated performances: a second-order graded response model with rater effects."""
