"""The model folder, and the ONNX graphs that it holds."""
