"""Fits and evaluates every model, and writes ONNX."""
