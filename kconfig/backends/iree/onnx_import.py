"""A program that turns an ONNX model into MLIR bytecode: `python onnx_import.py MODEL OUTPUT`.

IREE's own command prints text, which doubles the weights and loses the names of the nodes.
"""

import sys
from importlib import import_module

_LEAST_OPSET = 17
"""IREE's importer lacks the older forms of common ops."""


def main(path: str, output: str) -> None:
    onnx, tool = import_module("onnx"), import_module("iree.compiler.tools.import_onnx.__main__")
    try:
        opsets = onnx.load(path, load_external_data=False).opset_import
    except import_module("google.protobuf.message").DecodeError:
        sys.exit("this is no ONNX model")
    is_old = any(not each.domain and each.version < _LEAST_OPSET for each in opsets)
    upgrade = ["--opset-version", str(_LEAST_OPSET)] if is_old else []
    model = tool.onnx_importer.ModelInfo(
        tool.load_onnx_model(tool.parse_arguments([path, *upgrade]))
    )
    module = model.create_module(context=tool.Context()).operation
    tool.onnx_importer.NodeImporter.define_function(model.main_graph, module).import_all()
    with open(output, "wb") as file:
        module.write_bytecode(file)


if __name__ == "__main__":
    main(*sys.argv[1:])
