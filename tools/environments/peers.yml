# What `tools/dev bench` and `tools/dev conformance` compare weft with, installed under build/peers.
name: weft-peers
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - numpy=2
  - pytorch=2.14.*=cpu_mkl*
  - pytest
  - mypy
  - openpyxl
  - pandas
  - pillow
  - pip
  # conda-forge builds these against another protobuf than PyTorch's.
  - pip:
      - huggingface_hub  # fetches small pretrained models
      - onnx==1.21.0  # holds the node tests
      - onnxruntime==1.30.*
      - onnxscript
      - openai  # a client of `weft serve`, as is tritonclient
      - peft
      - prometheus_client
      - safetensors
      - scikit-learn==1.8.*  # the newest that skl2onnx imports
      - sentence-transformers
      - skl2onnx
      - tensorboard  # reads the logs of training
      - tokenizers==0.23.*
      - transformers==5.*
      - tritonclient[http]
