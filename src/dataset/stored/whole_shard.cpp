#include "dataset/stored/whole_shard.hpp"

#include <algorithm>

#include "dataset/format/shard_file.hpp"
#include "io/bytes/checksum.hpp"
#include "io/local/output_file.hpp"

namespace lumi_pack::dataset {

bool stream_shard(const io::File& file, std::uint64_t digest, const io::Sink& sink) {
  const Footer footer = read_footer(file);
  (void)read_description(file, footer);  // The digest does not cover what the footer says of it.
  const std::uint64_t body = file.size() - Footer::bytes;
  const io::Bytes head = file.head(std::min<std::uint64_t>(body, io::OutputFile::head_bytes));
  sink(head);
  io::Hasher hasher;
  file.stream(head.size(), body - head.size(), [&](io::ByteSpan piece) {
    hasher.add(piece);
    sink(piece);
  });
  hasher.add(head);
  sink(io::as_bytes(footer.text()));
  return footer.digest == digest && hasher.value() == digest;
}

}  // namespace lumi_pack::dataset
