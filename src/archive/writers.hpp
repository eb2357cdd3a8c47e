#pragma once

#include "archive/writer.hpp"

namespace lumi_pack::archive {

[[nodiscard]] std::unique_ptr<Writer> make_zip_writer(io::OutputFile& out);
[[nodiscard]] std::unique_ptr<Writer> make_hdf5_writer(io::OutputFile& out);
[[nodiscard]] std::unique_ptr<Writer> make_squashfs_writer(io::OutputFile& out);

/// Gives `sink` the member's content. Throws DataError if that is not of the member's size.
void pour(const Member& member, const io::Sink& sink);

/// Appends the prefix and the content, and returns where the content begins.
std::uint64_t append_run(io::OutputFile& out, const Member& member);

}  // namespace lumi_pack::archive
