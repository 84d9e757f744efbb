"""Item response models: one trait, or several correlated ones with each item on one."""
