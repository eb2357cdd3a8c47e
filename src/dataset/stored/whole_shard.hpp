#pragma once

#include "io/storage/file.hpp"

namespace lumi_pack::dataset {

/// Gives a whole shard to `sink`, front to back, and says whether every byte is as it was written with this
/// digest. Throws DataError if its footer or description is damaged.
[[nodiscard]] bool stream_shard(const io::File& file, std::uint64_t digest, const io::Sink& sink);

}  // namespace lumi_pack::dataset
