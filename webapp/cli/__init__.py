"""The `subskill` command."""
