// The examples that a network is trained and evaluated on.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

#include "weft/core/named_tensors.h"
#include "weft/core/random.h"

namespace weft {

/// Tensors with one example per position of their first axis.
struct Batch {
  Batch() = default;
  // For losses that need no labels.
  Batch(const Tensor& input);
  Batch(NamedTensors named_inputs);
  Batch(std::initializer_list<NamedTensors::Entry> named_inputs);
  /// For a graph with one input and one loss.
  Batch(const Tensor& input, const Tensor& label);
  Batch(NamedTensors named_inputs, NamedTensors named_labels);

  /// The number of examples. Throws InvalidArgument if the tensors disagree.
  int64_t size() const;

  /// By the names of the graph's inputs. An empty name stands for the only one.
  NamedTensors inputs;
  /// By the names of the outputs they belong to, likewise.
  NamedTensors labels;
};

/// Numbered examples that can be read in any order. Derive from it to train on your own data.
class DataSource {
 public:
  virtual ~DataSource() = default;

  /// The number of examples, which must not change while it is in use.
  virtual int64_t size() const = 0;
  /// The given examples, in that order. Calls may come from another thread, but one at a time.
  /// Draw any augmentation from `random`, and a resumed run will repeat it exactly.
  virtual Batch read(std::span<const int64_t> rows, const Random& random) const = 0;
  /// If not, `fit` reads ahead on a thread of its own.
  virtual bool is_in_memory() const { return false; }
  /// If `read` pads sequences, the steps of that example, so that `fit` can batch like with like.
  virtual int64_t length(int64_t /*row*/) const { return 0; }
};

/// Examples held in tensors, which it shares.
class Dataset final : public DataSource {
 public:
  /// Throws InvalidArgument if the tensors differ in their number of rows.
  explicit Dataset(Batch all);
  explicit Dataset(const Tensor& inputs);
  explicit Dataset(std::initializer_list<NamedTensors::Entry> inputs);
  Dataset(const Tensor& inputs, const Tensor& labels);
  Dataset(NamedTensors inputs, NamedTensors labels);

  int64_t size() const override { return size_; }
  Batch read(std::span<const int64_t> rows, const Random& random) const override;
  bool is_in_memory() const override { return true; }

 private:
  Batch all_;
  int64_t size_;
};

}  // namespace weft
