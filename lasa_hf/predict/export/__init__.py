"""Turning a trained model into an ONNX graph."""
