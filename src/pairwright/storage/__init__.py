"""The model folder, the ONNX graphs that it holds, and their export."""

OPSET = 18
IR_VERSION = 8
