"""The mathematics and the ONNX models. Runs inside PostgreSQL, on NumPy and onnxruntime alone."""

__version__ = "0.1.0"
