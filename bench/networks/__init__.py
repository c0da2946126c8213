"""The networks that are imported from ONNX, and the bare primitives of any network."""
