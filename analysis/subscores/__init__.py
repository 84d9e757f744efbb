"""Domain subscores by four methods, and the levels and decisions that follow from them."""
