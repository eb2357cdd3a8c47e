// Pictures that travel to another process as they are stored. A whole batch of full-size photos would take
// gigabytes once decoded, so the process that needs the pixels decodes them, one picture at a time.
#include <algorithm>
#include <cstring>

#include "image/codecs/decode.hpp"
#include "io/storage/retry_settings.hpp"
#include "load/batch_maker.hpp"
#include "load/decoder.hpp"

namespace lumi_pack {
namespace {

// What decides a picture's random choices. The run follows it.
struct Ticket {
  std::uint64_t epoch;
  std::uint64_t position;  // Its neighbours share its page, but not its id page.
  std::uint64_t repeat;
  std::int32_t bucket_height;
  std::int32_t bucket_width;
};

}  // namespace

namespace load {

Shape BatchMaker::undecoded_shape(const dataset::Row& row) const {
  return {1, static_cast<int>(sizeof(Ticket) + row.record().run_bytes()), 1};
}

void BatchMaker::fill_undecoded(Draft& draft, std::size_t index, io::ByteSpan run) const {
  const Pick& pick = draft.picks[index];
  // Damage must be found here, where the sample can still be replaced.
  const std::vector<image::Source> sources = maker_.sources(pick.row, run);
  place_in_source(draft, index, sources);
  for (const image::Source& source : sources) {
    if (decodes_on_trial_) split_->naming(pick.row, [&] { return image::decode(source, Mode::grey); });
  }
  maker_.read(pick.row, run, {draft.batch.fields, index, draft.picks.size()});
  const Ticket ticket{draft.epoch, pick.row.position, pick.repeat, draft.bucket.height, draft.bucket.width};
  std::memcpy(draft.target(0, index), &ticket, sizeof ticket);
  std::memcpy(draft.target(0, index) + sizeof ticket, run.data(), run.size());
}

bool BatchMaker::has_fixed_size() const {
  if (maker_.samples() > 0) return true;  // Near enough, and only the loader has the partners.
  return std::ranges::all_of(maker_.outputs(),
                             [](const auto& each) { return each.fixed_shape().has_value(); });
}

Batch BatchMaker::decode(io::ByteSpan undecoded) const {
  Ticket ticket{};
  if (undecoded.size() >= sizeof ticket) std::memcpy(&ticket, undecoded.data(), sizeof ticket);
  dataset::Row row;
  if (ticket.position < split_->size())
    row = split_->samples->rows_at({&ticket.position, 1}, split_->chosen.needed)[0];
  if (!row.table || undecoded.size() != undecoded_shape(row).elements()) {
    throw UsageError("these bytes are no undecoded picture of this dataset");
  }
  const io::ByteSpan run = undecoded.subspan(sizeof ticket);
  Draft one = blank(ticket.epoch, {ticket.bucket_height, ticket.bucket_width},
                    {{row, static_cast<std::uint32_t>(ticket.repeat)}});
  const std::vector<image::Source> sources = maker_.sources(row, run);
  for (std::size_t output = 0; output < outputs_; ++output) {
    const Shape& input = sources[maker_.picture_of(output)].shape;
    lay_out(one, output, {shape_from(one, one.picks[0], output, input, sources[0].shape)});
  }
  give_memory(one);
  fill(one, 0, run);
  return std::move(one.batch);
}

}  // namespace load

detail::Decoder::Decoder(const Dataset& dataset, LoaderOptions options)
    : retry_seconds_(dataset.retry_seconds_) {
  options.undecoded = false;
  // Not from a pool, which would keep the largest picture's memory.
  options.allocator = [](std::size_t bytes) {
    return std::shared_ptr<std::uint8_t>(new std::uint8_t[bytes], std::default_delete<std::uint8_t[]>());
  };
  maker_ = std::make_shared<load::BatchMaker>(dataset.split_, dataset.label_offset_, options);
}

bool detail::Decoder::has_fixed_size() const { return maker_->has_fixed_size(); }

Batch detail::Decoder::decode(std::span<const std::uint8_t> undecoded) const {
  return io::with_retries({std::make_shared<io::RetryBudget>(retry_seconds_)},
                          [&] { return maker_->decode(undecoded); });
}

}  // namespace lumi_pack
