// The endpoints that use the model. Each throws an Error for a request that it refuses.
#pragma once

#include <cstdint>
#include <string>

#include "tools/server/message.h"
#include "weft/tools/tasks/service.h"

namespace weft::server {

/// Of one request.
inline constexpr int64_t kMostTexts = 2048;

struct Served {
  /// Throws Refusal unless it is this model's name.
  void require_name(std::string_view asked) const;

  std::string name;
  tasks::Service service;
  /// The most that a request may have generated.
  int64_t max_tokens = 0;
};

// The Open Inference Protocol, with Triton's extension for binary data.
Reply describe_model(const Served& model, const Request& request);
Reply infer(const Served& model, const Request& request);

// OpenAI's.
Reply list_models(const Served& model, const Request& request);
Reply retrieve_model(const Served& model, const Request& request);
Reply embed(const Served& model, const Request& request);
Reply complete(const Served& model, const Request& request);
Reply chat(const Served& model, const Request& request);

/// Takes a picture, a table, texts or JSON rows, and applies the stored preprocessing.
Reply predict(const Served& model, const Request& request);

}  // namespace weft::server
