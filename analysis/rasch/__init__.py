"""The Rasch model, for one form or several together."""
