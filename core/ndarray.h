// NdArray and everything that makes, combines and prints one. docs/ndarray.md is the manual.
#pragma once

#include "weft/core/array/arithmetic.h"
#include "weft/core/array/array.h"
#include "weft/core/array/data_buffer.h"
#include "weft/core/array/factories.h"
#include "weft/core/array/functions.h"
#include "weft/core/array/joining.h"
#include "weft/core/array/printing.h"
#include "weft/core/array/reductions.h"
#include "weft/core/array/tensor_math.h"
