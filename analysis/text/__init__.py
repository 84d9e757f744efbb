"""Computed and coded features of reading passages and their items."""
