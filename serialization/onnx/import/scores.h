// What the operators of the domain ai.onnx.ml share. Their tables are attributes.
#pragma once

#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {

/// The first input as [rows, features], in f64 if it is so and else in f32.
Value feature_rows(Call& call);
/// A list of floats, which may also be given as the tensor "NAME_as_tensor". Empty if neither is.
std::vector<double> read_reals(Call& call, const std::string& name);
Value real_vector(Value like, const std::vector<double>& numbers);

/// Applies the "post_transform" to [rows, columns], and gives f32.
Value transformed(Call& call, Value scores);

/// An i64 for each class: its label, or its position if the labels are texts.
Value class_labels(Call& call);
/// The label of each row's highest score.
Value best_label(Value labels, Value scores);

}  // namespace weft::internal
