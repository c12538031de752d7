"""Write the default model as an ONNX graph."""

from longhold.extras import needs_extra

with needs_extra("onnx"):
    from longhold.onnx.models import export, to_onnx

__all__ = ["export", "to_onnx"]
