// The bytes of a finalized Draft. Tensors go from the graph's memory straight into the files.
#pragma once

#include <map>
#include <string>

#include "weft/serialization/io/output.h"
#include "weft/serialization/onnx/export/draft.h"

namespace weft::internal::exporting {

class Encoding {
 public:
  using Properties = std::map<std::string, std::string>;

  /// With a `location`, the weights and other large tensors are said to lie in that file.
  /// The draft must outlive this.
  Encoding(const Draft& draft, const Properties& properties, const std::string& location = "");

  /// Of all the stored tensors, wherever they go.
  int64_t tensor_bytes() const { return tensor_bytes_; }
  /// Whether protobuf could read the model.
  bool fits() const;

  void write_model(OutputFile& file) const;
  void write_data(OutputFile& file) const;

 private:
  /// Bytes, followed by the elements of a tensor if there is one.
  struct Piece {
    std::string head;
    const StoredTensor* tensor = nullptr;
  };

  static int64_t size_of(const std::vector<Piece>& pieces);
  static void write(const std::vector<Piece>& pieces, OutputFile& file);

  std::vector<Piece> model_;
  std::vector<Piece> data_;
  int64_t tensor_bytes_ = 0;
};

}  // namespace weft::internal::exporting
