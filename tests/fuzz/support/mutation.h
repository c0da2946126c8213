// Changes to an input that keep its frame whole, so that they reach past the parser.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace weft::fuzz {

/// Changes some bytes blindly, and may make them up to `room` longer.
using BlindMutation = std::function<void(std::string& bytes, size_t room)>;

/// Changes one value at any depth of a protobuf message or a JSON document, also where one lies in
/// the other. Anything else is left to `blind`.
std::string mutate(std::string bytes, uint32_t seed, const BlindMutation& blind);

}  // namespace weft::fuzz
