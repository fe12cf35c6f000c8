"""What learning from a few labels is made of. The recipes, and `FewLabels` for one's own Trainer, put it together."""
