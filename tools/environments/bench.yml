# What `tools/dev bench` times weft against, installed under build/bench.
name: weft-bench
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - numpy=2
  - pytorch=2.14.*=cpu_mkl*
  - pandas
  - pip
  # conda-forge builds these against another protobuf than PyTorch's.
  - pip:
      - huggingface_hub
      - onnx==1.21.0
      - onnxruntime>=1.30
      - onnxscript
      - openvino
      - transformers==5.*  # exports the decoders
