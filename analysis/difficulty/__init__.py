"""Why items are hard: features of passages and items against Rasch difficulty."""
