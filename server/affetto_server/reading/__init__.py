"""From what a caller wrote to the words that a person would say."""
