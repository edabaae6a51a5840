"""From `pairwright.nn` to ONNX."""

OPSET = 18
IR_VERSION = 8
