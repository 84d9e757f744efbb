"""What users do to their workspace. The pages and the API both call these functions."""
