"""Classical test theory: item statistics, distractors and reliability."""
