"""Comparisons of groups, skill by skill and item by item."""
