"""From examples to a trained, documented model."""
