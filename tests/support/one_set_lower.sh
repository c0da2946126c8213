#!/usr/bin/env bash
# Runs a program with oneDNN and weft's loops held to the instruction set below this CPU's own.
set -euo pipefail
export WEFT_KERNELS=own # Below AVX2 they would otherwise not run.

if grep -qw avx512bw /proc/cpuinfo; then
  export ONEDNN_MAX_CPU_ISA=AVX2
elif grep -qw avx2 /proc/cpuinfo; then
  export ONEDNN_MAX_CPU_ISA=AVX
else
  export ONEDNN_MAX_CPU_ISA=SSE41
fi
exec "$@"
