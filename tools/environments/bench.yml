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
      - fastapi
      - gguf
      - huggingface_hub
      - llama-cpp-python  # is compiled for this CPU, which takes some minutes
      - onnx==1.21.0
      - onnxruntime>=1.30
      - onnxruntime-genai
      - onnxscript
      - openvino
      - peft
      - sentence-transformers>=6
      - transformers==5.*
      - uvicorn[standard]
