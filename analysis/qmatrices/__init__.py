"""Building and checking a Q-matrix: by its form, by experts, by data and by simulation."""
