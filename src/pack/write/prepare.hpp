#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataset/format/file_table.hpp"
#include "image/codecs/remarks.hpp"
#include "pack/plan/sharding.hpp"
#include "sample/kind.hpp"

namespace lumi_pack::packing {

/// One file of the source, read and ready to be stored.
struct Prepared {
  enum class Outcome { sample, other_file, unusable, unreadable };

  std::uint32_t entry = 0;
  Outcome outcome = Outcome::other_file;
  std::string cause;                 ///< If it is unusable or unreadable.
  std::optional<io::Bytes> content;  ///< Absent for a large file that is no sample, which is read again.
  io::Bytes prefix;
  dataset::Record record;             ///< With its size, checksum, encoding and shape.
  std::vector<layout::Sample> roles;  ///< Of a sample, with its values as they are stored.
  std::vector<Prepared> companions;   ///< Of a sample, as `Sharding::companions_of` lists them.
  std::vector<image::Remark> remarks;
  std::size_t field = 0;  ///< These two are of a companion.
  sample::Frame frame;
};

/// The cause, for a file past `image::max_file_bytes`.
[[nodiscard]] std::string too_large_for_a_sample();

/// Reads an entry and, if `as_sample`, checks it or encodes it anew as the options say. Any thread may call
/// it.
[[nodiscard]] Prepared prepare(const Sharding& sharding, std::uint32_t entry, bool as_sample);

}  // namespace lumi_pack::packing
