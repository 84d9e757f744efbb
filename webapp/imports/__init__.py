"""From a file as the user has it to responses, keys and Q-matrices. Uses no database."""
