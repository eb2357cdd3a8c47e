// Answers questions from the pages of one section; see format/pages.hpp for the words. A question is cut into
// *runs* of neighbours that are on one page. The pages that the cache lacks are then fetched, those that lie
// side by side with one request for each column.
#include "dataset/index/paged_index.hpp"

#include <algorithm>
#include <mutex>

#include "io/bytes/checksum.hpp"
#include "io/storage/retry_settings.hpp"
#include "io/threads/parallel.hpp"

namespace lumi_pack::dataset {
namespace {

constexpr std::size_t pages_per_request = 32;
// Rows that are fewer than one in so many of their page's are copied, so that they do not keep it in memory.
constexpr std::size_t sparse_share = 4;

// The places from `begin` to `end` of a question, which are all on one page.
struct PageRun {
  std::uint32_t chapter;
  std::uint32_t page;
  std::size_t begin;
  std::size_t end;

  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> key() const { return {chapter, page}; }
};
using PageRuns = std::span<const PageRun>;

// Calls `serve` with the runs of each page, which are sorted.
template <class Serve>
void for_each_page(PageRuns runs, const Serve& serve) {
  while (!runs.empty()) {
    std::size_t count = 1;
    while (count < runs.size() && runs[count].key() == runs[0].key()) ++count;
    serve(runs.first(count));
    runs = runs.subspan(count);
  }
}

// Offers each page to `serve_cached`, and gives those that it refuses to `fetch`, in groups of neighbours.
template <class ServeCached, class Fetch>
void serve_all(std::vector<PageRun> runs, int threads, const ServeCached& serve_cached, const Fetch& fetch) {
  if (!std::ranges::is_sorted(runs, {}, &PageRun::key)) std::ranges::sort(runs, {}, &PageRun::key);
  std::vector<PageRuns> requests;
  for_each_page(runs, [&](PageRuns next) {
    if (serve_cached(next)) return;
    const PageRuns last = requests.empty() ? PageRuns() : requests.back();
    const bool follows = !last.empty() && last.back().chapter == next[0].chapter &&
                         last.back().page + 1 == next[0].page &&
                         next[0].page - last[0].page < pages_per_request;
    if (follows) {
      requests.back() = {last.data(), last.size() + next.size()};
    } else {
      requests.push_back(next);
    }
  });
  io::parallel_for(requests.size(), threads, [&](std::size_t i) { fetch(requests[i]); }, io::check_for_stop);
}

// The number of the stretch that has `position`, and where that begins.
std::pair<std::uint32_t, std::uint32_t> stretch_with(std::uint64_t position,
                                                     std::span<const std::uint32_t> ends,
                                                     std::uint32_t first) {
  const std::uint32_t number = std::ranges::upper_bound(ends, position) - ends.begin();
  return {number, number == 0 ? first : ends[number - 1]};
}

class PagedIndex final : public Index {
 public:
  PagedIndex(const Part& part, std::size_t shard_count, SectionReader reader,
             std::shared_ptr<PageCache> cache)
      : pages_(part.pages.value_or(Pages{})),
        bytes_(part.bytes),
        first_shard_(part.first_shard),
        shard_count_(shard_count - std::min<std::size_t>(shard_count, first_shard_)),
        reader_(std::move(reader)),
        cache_(std::move(cache)) {}

  std::uint64_t size() const override { return pages_.rows; }
  std::uint64_t bytes_before(std::uint64_t position) const override {
    return share_of(pages_.sample_bytes, position, size());
  }

  void find(std::span<const std::uint64_t> ids, int threads, std::span<Spot> out) const override {
    const Chunks& chunks = directory().id_pages;
    std::vector<PageRun> runs;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const std::uint32_t page = ids[i] / ids_per_page;
      if (runs.empty() || runs.back().page != page) runs.push_back({0, page, i, i});
      ++runs.back().end;
    }
    const auto serve = [&](PageRuns wanted, const IdPage& page) {
      for (const PageRun& run : wanted) {
        for (std::size_t i = run.begin; i < run.end; ++i)
          out[i] = {page.positions[ids[i] % ids_per_page], page.labels[ids[i] % ids_per_page]};
      }
    };
    const auto serve_cached = [&](PageRuns wanted) {
      const auto page = cached<IdPage>(chunks.offsets[wanted[0].page]);
      if (page) serve(wanted, *page);
      return page != nullptr;
    };
    serve_all(std::move(runs), threads, serve_cached, [&](PageRuns wanted) {
      const std::uint32_t first = wanted[0].page;
      std::vector<std::shared_ptr<IdPage>> pages;
      read_chunks(chunks, first, wanted.back().page, [&](std::uint32_t number, io::ByteSpan bytes) {
        pages.push_back(std::make_shared<IdPage>(id_page(number, bytes)));
        if (keeps(ids.size()))
          cache_->keep({this, chunks.offsets[number]}, pages.back(),
                       sizeof(std::uint64_t) * pages.back()->labels.size());
      });
      for_each_page(wanted, [&](PageRuns some) { serve(some, *pages[some[0].page - first]); });
    });
  }

  void find_run(std::uint64_t first, std::span<Spot> out) const override {
    const std::uint64_t end = first + out.size();
    const auto serve = [&](std::uint64_t number, io::ByteSpan bytes) {
      const IdPage page = id_page(number, bytes);
      const std::uint64_t start = number * ids_per_page;
      for (std::uint64_t id = std::max(first, start); id < std::min(end, start + ids_per_page); ++id)
        out[id - first] = {page.positions[id - start], page.labels[id - start]};
    };
    read_chunks(directory().id_pages, first / ids_per_page, (end - 1) / ids_per_page, serve);
  }

  void read(std::span<const std::uint64_t> positions, const Columns& columns, int threads,
            std::span<Row> out) const override {
    const Chapters chapters = chapters_with(positions, threads);
    std::uint64_t variant = 0;
    for (const std::string& column : columns) variant = io::checksum(io::as_bytes(column), variant);
    const auto offset_of = [&](const PageRun& run) {
      return chapters.at(run.chapter)->records.offsets[run.page];
    };
    const auto serve = [&](PageRuns wanted, const std::shared_ptr<const Page>& page) {
      const std::uint32_t first =
          chapters.at(wanted[0].chapter)->page_ends[wanted[0].page] - page->ids.size();
      for (const PageRun& run : wanted) {
        for (std::size_t i = run.begin; i < run.end; ++i) {
          const std::uint32_t at = positions[i] - first;
          out[i] = {{page, &page->files}, page->ids[at], at};
        }
      }
      if (!keeps(positions.size())) copy_if_few(wanted, page->ids.size(), out);
    };
    const auto serve_cached = [&](PageRuns wanted) {
      const auto page = cached<Page>(offset_of(wanted[0]), variant);
      if (page) serve(wanted, page);
      return page != nullptr;
    };
    serve_all(runs_of(positions, chapters), threads, serve_cached, [&](PageRuns wanted) {
      const std::uint32_t chapter = wanted[0].chapter;
      const auto pages =
          fetch(*chapters.at(chapter), start_of(chapter), wanted[0].page, wanted.back().page, columns);
      for_each_page(wanted, [&](PageRuns some) {
        const std::shared_ptr<Page>& page = pages[some[0].page - wanted[0].page];
        if (keeps(positions.size()))
          cache_->keep({this, offset_of(some[0]), variant}, page, page->files.bytes());
        serve(some, page);
      });
    });
  }

  std::vector<Extent> extents(int /*threads*/) const override {
    std::vector<Extent> all = directory().extents;
    for (Extent& extent : all) extent.shard += first_shard_;
    return all;
  }

 private:
  using Chapters = std::map<std::uint32_t, std::shared_ptr<const Chapter>>;

  [[nodiscard]] bool keeps(std::size_t asked) const { return asked == 1 || cache_->has_room_for_all(); }

  [[nodiscard]] IdPage id_page(std::uint32_t number, io::ByteSpan bytes) const {
    return IdPage::decode(bytes, std::min(ids_per_page, pages_.rows - number * ids_per_page), pages_.rows);
  }

  template <class Value>
  [[nodiscard]] std::shared_ptr<const Value> cached(std::uint64_t offset, std::uint64_t variant = 0) const {
    return std::static_pointer_cast<const Value>(cache_->find({this, offset, variant}));
  }

  // Gives `use` the chunks from `first` to `last`, checked.
  template <class Use>
  void read_chunks(const Chunks& chunks, std::uint32_t first, std::uint32_t last, const Use& use) const {
    const std::uint64_t start = chunks.offsets[first];
    reader_(start, chunks.offsets[last] + chunks.sizes[last] - start, [&](io::ByteSpan all) {
      for (std::uint32_t i = first; i <= last; ++i) {
        const io::ByteSpan bytes = all.subspan(chunks.offsets[i] - start, chunks.sizes[i]);
        if (io::checksum(bytes) != chunks.checksums[i]) throw DataError("fails its checksum");
        use(i, bytes);
      }
    });
  }

  [[nodiscard]] const Directory& directory() const {
    if (const std::scoped_lock lock(mutex_); directory_) return *directory_;
    const std::uint64_t bytes = std::min(pages_.directory_bytes, bytes_);
    Directory read;
    read_chunks({{bytes_ - bytes}, {bytes}, {pages_.directory_checksum}}, 0, 0,
                [&](std::uint32_t /*number*/, io::ByteSpan content) {
                  read = Directory::decode(content, pages_.rows, shard_count_);
                });
    const std::scoped_lock lock(mutex_);
    if (!directory_) directory_ = std::move(read);
    return *directory_;
  }

  [[nodiscard]] std::uint32_t start_of(std::uint32_t chapter) const {
    return chapter == 0 ? 0 : directory().chapter_ends[chapter - 1];
  }

  [[nodiscard]] Chapters chapters_with(std::span<const std::uint64_t> positions, int threads) const {
    const Directory& all = directory();
    Chapters chapters;
    std::vector<std::uint32_t> missing;
    for (std::size_t i = 0; i < positions.size();) {
      const auto [number, begin] = stretch_with(positions[i], all.chapter_ends, 0);
      const std::uint32_t end = all.chapter_ends.at(number);
      while (i < positions.size() && positions[i] >= begin && positions[i] < end) ++i;
      if (chapters.contains(number)) continue;
      chapters[number] = cached<Chapter>(all.chapters.offsets[number]);
      if (!chapters[number]) missing.push_back(number);
    }
    io::parallel_for(missing.size(), threads, [&](std::size_t i) {
      read_chunks(all.chapters, missing[i], missing[i], [&](std::uint32_t number, io::ByteSpan bytes) {
        const auto chapter =
            std::make_shared<Chapter>(Chapter::decode(bytes, start_of(number), all.chapter_ends[number]));
        const std::size_t chunks = chapter->page_ends.size() * (chapter->fields.size() + 1);
        cache_->keep({this, all.chapters.offsets[number]}, chapter, chunks * 4 * sizeof(std::uint64_t));
        chapters.at(number) = chapter;
      });
    });
    return chapters;
  }

  [[nodiscard]] std::vector<PageRun> runs_of(std::span<const std::uint64_t> positions,
                                             const Chapters& chapters) const {
    const Directory& all = directory();
    std::vector<PageRun> runs;
    for (std::size_t i = 0; i < positions.size();) {
      const auto [chapter, start] = stretch_with(positions[i], all.chapter_ends, 0);
      const std::vector<std::uint32_t>& ends = chapters.at(chapter)->page_ends;
      const auto [page, begin] = stretch_with(positions[i], ends, start);
      PageRun& run = runs.emplace_back(PageRun{chapter, page, i, i});
      while (i < positions.size() && positions[i] >= begin && positions[i] < ends[page]) run.end = ++i;
    }
    return runs;
  }

  [[nodiscard]] std::vector<std::shared_ptr<Page>> fetch(const Chapter& chapter, std::uint32_t start,
                                                         std::uint32_t first, std::uint32_t last,
                                                         const Columns& columns) const {
    std::vector<std::shared_ptr<Page>> pages;
    read_chunks(chapter.records, first, last, [&](std::uint32_t number, io::ByteSpan bytes) {
      const std::uint32_t count =
          chapter.page_ends[number] - (number == 0 ? start : chapter.page_ends[number - 1]);
      pages.push_back(std::make_shared<Page>(Page::decode(bytes, count, pages_.rows, shard_count_)));
      pages.back()->files.shift_shards(first_shard_);
    });
    for (const std::string& column : columns) {
      const auto found = chapter.fields.find(column);
      if (found == chapter.fields.end()) continue;
      read_chunks(found->second, first, last, [&](std::uint32_t number, io::ByteSpan bytes) {
        if (bytes.empty()) return;
        ColumnReader in(bytes);
        pages[number - first]->files.named.read(in);
      });
    }
    return pages;
  }

  static void copy_if_few(PageRuns wanted, std::size_t page_rows, std::span<Row> out) {
    std::size_t count = 0;
    for (const PageRun& run : wanted) count += run.end - run.begin;
    if (count * sparse_share >= page_rows) return;
    const auto table = std::make_shared<FileTable>();
    for (const PageRun& run : wanted) {
      for (Row& row : out.subspan(run.begin, run.end - run.begin)) {
        table->add_from(*row.table, row.at);
        row = {table, row.id, static_cast<std::uint32_t>(table->size() - 1)};
      }
    }
  }

  const Pages pages_;
  const std::uint64_t bytes_;
  const std::uint32_t first_shard_;
  const std::size_t shard_count_;  // From the first on.
  const SectionReader reader_;
  const std::shared_ptr<PageCache> cache_;
  mutable io::ForkSafeMutex mutex_;
  mutable std::optional<Directory> directory_;
};

}  // namespace

std::shared_ptr<const Index> paged_index(const Part& part, std::size_t shard_count, SectionReader reader,
                                         std::shared_ptr<PageCache> cache) {
  return std::make_shared<PagedIndex>(part, shard_count, std::move(reader), std::move(cache));
}

}  // namespace lumi_pack::dataset
