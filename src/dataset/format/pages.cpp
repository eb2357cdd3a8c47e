#include "dataset/format/pages.hpp"

#include <algorithm>

#include "io/bytes/checksum.hpp"

namespace lumi_pack::dataset {
namespace {

void require_in_range(bool good) {
  if (!good) throw DataError("has a field that is out of range");
}

void write_chunks(const Chunks& chunks, ColumnWriter& out) {
  out(chunks.offsets);
  out(chunks.sizes);
  out(chunks.checksums);
}

// They follow each other, so that neighbours can be read with one request.
Chunks read_chunks(ColumnReader& in, std::size_t count) {
  Chunks chunks;
  for (auto* column : {&chunks.offsets, &chunks.sizes, &chunks.checksums}) {
    in(*column);
    require_in_range(column->size() == count);
  }
  std::uint64_t end = 0;
  for (std::size_t i = 0; i < count; ++i) {
    require_in_range(chunks.offsets[i] >= end && chunks.sizes[i] <= UINT64_MAX - chunks.offsets[i]);
    end = chunks.offsets[i] + chunks.sizes[i];
  }
  return chunks;
}

void require_rising(std::span<const std::uint32_t> ends, std::uint32_t begin, std::uint32_t end) {
  for (const std::uint32_t next : ends) {
    require_in_range(next > begin);
    begin = next;
  }
  require_in_range(begin == end);
}

void require_below(std::span<const std::uint32_t> numbers, std::size_t count, std::uint32_t bound) {
  require_in_range(numbers.size() == count && std::ranges::max(numbers) < bound);
}

}  // namespace

void Chunks::add(std::uint64_t offset, io::ByteSpan content) {
  offsets.push_back(offset);
  sizes.push_back(content.size());
  checksums.push_back(io::checksum(content));
}

void add_to_extents(const Record& record, std::vector<Extent>& extents) {
  if (extents.empty() || extents.back().shard != record.shard)
    extents.push_back({record.shard, record.run_offset()});
  extents.back().end = std::max(extents.back().end, record.run_offset() + record.run_bytes());
}

io::Bytes Directory::encode() const {
  ColumnWriter out;
  out(chapter_ends);
  write_chunks(chapters, out);
  write_chunks(id_pages, out);
  std::vector<std::uint64_t> numbers;
  for (const Extent& extent : extents)
    numbers.insert(numbers.end(), {extent.shard, extent.begin, extent.end});
  out(numbers);
  return out.take();
}

Directory Directory::decode(io::ByteSpan bytes, std::uint32_t rows, std::size_t shard_count) {
  ColumnReader in(bytes);
  Directory directory;
  in(directory.chapter_ends);
  require_rising(directory.chapter_ends, 0, rows);
  directory.chapters = read_chunks(in, directory.chapter_ends.size());
  directory.id_pages = read_chunks(in, (std::uint64_t{rows} + ids_per_page - 1) / ids_per_page);
  std::vector<std::uint64_t> numbers;
  in(numbers);
  for (std::size_t i = 0; i + 2 < numbers.size(); i += 3) {
    require_in_range(numbers[i] < shard_count);
    directory.extents.push_back({static_cast<std::uint32_t>(numbers[i]), numbers[i + 1], numbers[i + 2]});
  }
  return directory;
}

io::Bytes Chapter::encode() const {
  ColumnWriter out;
  out(page_ends);
  write_chunks(records, out);
  for (const auto& [name, chunks] : fields) {
    out(name);
    write_chunks(chunks, out);
  }
  return out.take();
}

Chapter Chapter::decode(io::ByteSpan bytes, std::uint32_t begin, std::uint32_t end) {
  ColumnReader in(bytes);
  Chapter chapter;
  in(chapter.page_ends);
  require_rising(chapter.page_ends, begin, end);
  chapter.records = read_chunks(in, chapter.page_ends.size());
  while (!in.at_end()) {
    std::string name;
    in(name);
    chapter.fields[name] = read_chunks(in, chapter.page_ends.size());
  }
  return chapter;
}

io::Bytes Page::encode() const {
  ColumnWriter out;
  files.write(out);
  out(ids);
  for (const std::string& name : files.named.names()) {
    if (FileTable::is_of_record(name)) files.named.write(name, out);
  }
  return out.take();
}

Page Page::decode(io::ByteSpan bytes, std::uint32_t count, std::uint32_t rows, std::size_t shard_count) {
  ColumnReader in(bytes);
  Page page{FileTable::read(in, shard_count)};
  in(page.ids);
  page.files.named.read(in);
  require_in_range(page.files.size() == count);
  require_below(page.ids, count, rows);
  return page;
}

io::Bytes IdPage::encode() const {
  ColumnWriter out;
  out(positions);
  out(labels);
  return out.take();
}

IdPage IdPage::decode(io::ByteSpan bytes, std::uint32_t count, std::uint32_t rows) {
  ColumnReader in(bytes);
  IdPage page;
  in(page.positions);
  in(page.labels);
  require_below(page.positions, count, rows);
  require_in_range(page.labels.size() == count && std::ranges::min(page.labels) >= -1);
  return page;
}

}  // namespace lumi_pack::dataset
