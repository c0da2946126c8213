# What `tools/dev models` exports real models with, installed under build/models.
name: weft-models
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - numpy=2
  - pytorch=2.10.*=cpu_mkl*
  - torchvision=0.25.*=cpu*
  - pytest
  - pip
  # conda-forge builds ONNX against another protobuf than PyTorch's.
  - pip:
      - onnx==1.21.0
      - onnxruntime==1.30.*
      - gguf  # has llama.cpp's quantisers
      - onnxruntime-genai  # builds a decoder
      - onnxscript
      - silero-vad  # holds its model
      - timm==1.*
      - transformers==5.*
