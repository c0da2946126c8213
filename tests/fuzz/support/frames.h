// Checksums and lengths would stop nearly every changed input at the door. These make them right.
//
// An input that is a list of parts, as protobuf fields, is framed afresh. Any other is returned as
// it is, so that damaged frames are tried too.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weft::fuzz {

/// A .weft file is such a list itself.
std::string sealed_weft(std::string_view input);

/// The parts are each entry's name and content.
std::string zipped(std::string_view input);
std::string parts_of_zip(const std::filesystem::path& archive);

/// The parts are the header and the data.
std::string framed_safetensors(std::string_view input);
std::string parts_of_safetensors(std::string_view file);

}  // namespace weft::fuzz
