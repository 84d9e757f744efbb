"""The G-DINA family of cognitive diagnosis models."""
