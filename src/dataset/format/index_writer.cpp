#include "dataset/format/index_writer.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "dataset/format/field_columns.hpp"
#include "sample/kinds/objects.hpp"

namespace lumi_pack::dataset {
namespace {

// A look at one sample inflates a whole page.
constexpr std::size_t rows_per_page = 512;
constexpr std::size_t value_bytes_per_page = 256 << 10;
constexpr std::size_t pages_per_chapter = 256;
constexpr std::size_t bytes_per_chapter = 8 << 20;
constexpr std::uint32_t no_position = UINT32_MAX;

}  // namespace

IndexWriter::IndexWriter(const sample::Schema& schema, io::Sink sink)
    : schema_(schema), sink_(std::move(sink)) {}

void IndexWriter::add(const FileTable& table, std::size_t row, std::uint32_t id) {
  if (index_.info.samples == no_position)
    throw DataError("one section of an index is past the limit of 4,294,967,295 samples");
  const Record record = table[row];
  while (id_pages_.size() <= id / ids_per_page)
    id_pages_.push_back({std::vector(ids_per_page, no_position), std::vector<std::int32_t>(ids_per_page)});
  IdPage& ids = id_pages_[id / ids_per_page];
  ids.positions[id % ids_per_page] = index_.info.samples;
  ids.labels[id % ids_per_page] = record.label;
  count(table, row, record, id);

  page_.files.add_from(table, row);
  page_.ids.push_back(id);
  if (page_.ids.size() == rows_per_page || page_.files.named.bytes() >= value_bytes_per_page) end_page();
}

// Loader states are tied to the identity, so it must not change.
void IndexWriter::count(const FileTable& table, std::size_t row, const Record& record, std::uint32_t id) {
  add_to_extents(record, directory_.extents);
  sample_bytes_ += record.size + record.tail_bytes;
  const Field& label = schema_.fields[schema_.label];
  const std::string_view value = stored_value(table, row, label);
  const std::optional<std::size_t> objects = sample::kind_of(label).count_objects(value);
  SplitInfo& info = index_.info;
  ++info.samples;
  info.bytes += record.size;
  info.shards = directory_.extents.size();
  info.unlabelled += value.empty() || objects == 0;
  info.objects += objects.value_or(0);
  const std::uint64_t rows_checksum = io::checksum(io::as_bytes(objects ? sample::stored_rows(value) : ""));
  for (const std::uint64_t number :
       {std::uint64_t{id}, record.checksum, static_cast<std::uint64_t>(record.label), rows_checksum}) {
    identity_.add_number(number);
  }
  hash_values(table, row, schema_, identity_);
}

void IndexWriter::end_page() {
  const Page page = std::exchange(page_, {});
  for (const std::string& name : page.files.named.names()) {
    if (FileTable::is_of_record(name)) continue;
    ColumnWriter out;
    page.files.named.write(name, out);
    std::vector<io::Bytes>& chunks = fields_[name];
    chunks.resize(records_.size());
    held_bytes_ += chunks.emplace_back(out.take()).size();
  }
  held_bytes_ += records_.emplace_back(page.encode()).size();
  page_ends_.push_back(index_.info.samples);
  if (records_.size() == pages_per_chapter || held_bytes_ >= bytes_per_chapter) end_chapter();
}

void IndexWriter::end_chapter() {
  Chapter chapter{std::exchange(page_ends_, {})};
  for (const io::Bytes& chunk : std::exchange(records_, {})) put(chunk, chapter.records);
  for (auto& [name, chunks] : std::exchange(fields_, {})) {
    chunks.resize(chapter.page_ends.size());
    for (const io::Bytes& chunk : chunks) put(chunk, chapter.fields[name]);
  }
  put(chapter.encode(), directory_.chapters);
  directory_.chapter_ends.push_back(chapter.page_ends.back());
  held_bytes_ = 0;
}

void IndexWriter::put(io::ByteSpan content, Chunks& list) {
  list.add(index_.part.bytes, content);
  index_.part.bytes += content.size();
  written_.add(content);
  if (!content.empty()) sink_(content);
}

SplitIndex IndexWriter::finish() {
  if (!page_.ids.empty()) end_page();
  if (!records_.empty()) end_chapter();
  const auto rows = static_cast<std::uint32_t>(index_.info.samples);
  for (std::uint32_t left = rows; left > 0; id_pages_.pop_front()) {
    IdPage& page = id_pages_.at(0);
    const std::uint32_t count = std::min(left, ids_per_page);
    page.positions.resize(count);
    page.labels.resize(count);
    if (std::ranges::max(page.positions) == no_position) throw std::logic_error("an index lacks an id");
    put(page.encode(), directory_.id_pages);
    left -= count;
  }
  Chunks last;
  put(directory_.encode(), last);
  index_.part.pages = {rows, sample_bytes_, last.sizes[0], last.checksums[0]};
  index_.part.checksum = written_.value();
  index_.identity = identity_.value();
  return std::move(index_);
}

}  // namespace lumi_pack::dataset
