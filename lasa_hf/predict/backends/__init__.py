"""What runs a model: torch for a checkpoint, and onnxruntime for an export."""
