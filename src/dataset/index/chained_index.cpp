// Several indexes as one: the sections of a split, or the datasets of a `concat`.
#include <algorithm>
#include <map>

#include "dataset/index/index.hpp"
#include "io/threads/parallel.hpp"

namespace lumi_pack::dataset {
namespace {

class ChainedIndex final : public Index {
 public:
  explicit ChainedIndex(std::vector<std::shared_ptr<const Index>> links) : links_(std::move(links)) {
    for (const auto& link : links_) {
      firsts_.push_back(firsts_.back() + link->size());
      bytes_.push_back(bytes_.back() + link->bytes_before(link->size()));
    }
  }

  std::uint64_t size() const override { return firsts_.back(); }

  std::uint64_t bytes_before(std::uint64_t position) const override {
    if (position == size()) return bytes_.back();
    const std::size_t link = link_with(position);
    return bytes_[link] + links_[link]->bytes_before(position - firsts_[link]);
  }

  void find(std::span<const std::uint64_t> ids, int threads, std::span<Spot> out) const override {
    ask_each(ids, threads, [&](std::size_t link, const Question& question, int own_threads) {
      const std::vector<Spot> spots = links_[link]->spots(question.numbers, own_threads);
      for (std::size_t i = 0; i < spots.size(); ++i)
        out[question.places[i]] = {firsts_[link] + spots[i].position, spots[i].label};
    });
  }

  void find_run(std::uint64_t first, std::span<Spot> out) const override {
    while (!out.empty()) {
      const std::size_t link = link_with(first);
      const std::uint64_t base = firsts_[link];
      const std::span<Spot> some = out.first(std::min(out.size(), firsts_[link + 1] - first));
      links_[link]->find_run(first - base, some);
      for (Spot& spot : some) spot.position += base;
      first += some.size();
      out = out.subspan(some.size());
    }
  }

  void read(std::span<const std::uint64_t> positions, const Columns& columns, int threads,
            std::span<Row> out) const override {
    ask_each(positions, threads, [&](std::size_t link, const Question& question, int own_threads) {
      std::vector<Row> rows = links_[link]->rows_at(question.numbers, columns, own_threads);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        rows[i].id += firsts_[link];
        out[question.places[i]] = std::move(rows[i]);
      }
    });
  }

  std::vector<Extent> extents(int threads) const override {
    std::vector<std::vector<Extent>> each(links_.size());
    io::parallel_for(links_.size(), threads,
                     [&](std::size_t link) { each[link] = links_[link]->extents(1); });
    std::vector<Extent> all;
    for (const std::vector<Extent>& some : each) all.insert(all.end(), some.begin(), some.end());
    return all;
  }

 private:
  // The part of a question that is for one link.
  struct Question {
    std::vector<std::uint64_t> numbers;  // As the link counts.
    std::vector<std::size_t> places;     // In the whole question.
  };

  [[nodiscard]] std::size_t link_with(std::uint64_t number) const {
    return std::ranges::upper_bound(firsts_, number) - firsts_.begin() - 1;
  }

  template <class Ask>
  void ask_each(std::span<const std::uint64_t> numbers, int threads, const Ask& ask) const {
    std::map<std::size_t, Question> questions;
    for (std::size_t place = 0; place < numbers.size();) {
      const std::size_t link = link_with(numbers[place]);
      Question& question = questions[link];
      const std::uint64_t first = firsts_[link];
      for (; place < numbers.size() && numbers[place] >= first && numbers[place] < firsts_[link + 1];
           ++place) {
        question.numbers.push_back(numbers[place] - first);
        question.places.push_back(place);
      }
    }
    std::vector<std::size_t> asked;
    asked.reserve(questions.size());
    for (const auto& [link, question] : questions) asked.push_back(link);
    io::parallel_for(asked.size(), threads, [&](std::size_t i) {
      ask(asked[i], questions.at(asked[i]), std::max<int>(1, threads / asked.size()));
    });
  }

  std::vector<std::shared_ptr<const Index>> links_;
  std::vector<std::uint64_t> firsts_{0};
  std::vector<std::uint64_t> bytes_{0};  // Before each link.
};

}  // namespace

std::shared_ptr<const Index> chained(std::vector<std::shared_ptr<const Index>> indexes) {
  return indexes.size() == 1 ? indexes[0] : std::make_shared<ChainedIndex>(std::move(indexes));
}

}  // namespace lumi_pack::dataset
