#include "load/paged/sequence.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "io/bytes/random.hpp"

namespace lumi_pack::load {
namespace {

constexpr std::uint64_t feistel_rounds = 6;
constexpr int least_half_bits = 3;  // Narrower halves give few different orders.

class Slice final : public Sequence {
 public:
  Slice(SharedSequence whole, std::uint64_t first, std::uint64_t count)
      : Sequence(count), whole_(std::move(whole)), first_(first) {}

  void read(std::uint64_t first, std::span<Turn> out) override { whole_->read(first_ + first, out); }

 private:
  SharedSequence whole_;
  std::uint64_t first_;
};

// The short block stays last, so that all others begin at a multiple of the length.
class Blocks final : public Sequence {
 public:
  Blocks(SharedSequence whole, std::uint64_t length, std::uint64_t start, std::uint64_t key)
      : Sequence(whole->size()),
        whole_(std::move(whole)),
        length_(length),
        start_(start),
        key_(key),
        order_(size() / length, key) {}

  void read(std::uint64_t first, std::span<Turn> out) override {
    while (!out.empty()) {
      const std::uint64_t slot = first / length_;
      const std::uint64_t block = slot < size() / length_ ? order_(slot) : slot;
      const std::uint64_t from = (start_ + block * length_ + first % length_) % size();
      const auto some = out.first(std::min({out.size(), length_ - first % length_, size() - from}));
      whole_->read(from, some);
      for (Turn& turn : some) turn.group = key_ + block;
      first += some.size();
      out = out.subspan(some.size());
    }
  }

 private:
  SharedSequence whole_;
  std::uint64_t length_;
  std::uint64_t start_;
  std::uint64_t key_;
  Permutation order_;
};

class Interleaved final : public Sequence {
 public:
  Interleaved(SharedSequence one, SharedSequence other)
      : Sequence(one->size() + other->size()), one_(std::move(one)), other_(std::move(other)) {}

  void read(std::uint64_t first, std::span<Turn> out) override {
    if (out.empty()) return;
    const std::uint64_t before = dataset::share_of(one_->size(), first, size());
    std::vector<Turn> turns(out.size());
    const std::size_t count = dataset::share_of(one_->size(), first + out.size(), size()) - before;
    one_->read(before, std::span(turns).first(count));
    other_->read(first - before, std::span(turns).subspan(count));
    // What `share_of` has rounded off. The arithmetic wraps round, but the difference is right.
    std::uint64_t owed = one_->size() * first - before * size();
    std::size_t next_of_one = 0;
    std::size_t next_of_other = count;
    for (Turn& turn : out) {
      owed += one_->size();
      const bool is_due = owed >= size();
      if (is_due) owed -= size();
      turn = turns[is_due ? next_of_one++ : next_of_other++];
    }
  }

 private:
  SharedSequence one_;
  SharedSequence other_;
};

class Repeated final : public Sequence {
 public:
  Repeated(std::function<SharedSequence(std::uint64_t)> sweep, std::uint64_t repeats, std::uint64_t size)
      : Sequence(size), make_(std::move(sweep)), repeats_(repeats), sweep_(make_(0)) {}

  void read(std::uint64_t first, std::span<Turn> out) override {
    while (!out.empty()) {
      const std::uint64_t draw = first / repeats_;
      if (std::exchange(number_, draw / sweep_->size()) != draw / sweep_->size()) sweep_ = make_(number_);
      const std::uint64_t from = draw % sweep_->size();
      std::vector<Turn> draws(
          std::min((first + out.size() - 1) / repeats_ + 1 - draw, sweep_->size() - from));
      sweep_->read(from, draws);
      for (; !out.empty() && first / repeats_ - draw < draws.size(); ++first, out = out.subspan(1)) {
        out[0] = draws[first / repeats_ - draw];
        out[0].repeat = repeat_for(first);
        out[0].delay += dataset::share_of(UINT32_MAX, first % repeats_, repeats_);
      }
    }
  }

 private:
  std::function<SharedSequence(std::uint64_t)> make_;
  std::uint64_t repeats_;
  SharedSequence sweep_;
  std::uint64_t number_ = 0;  // Of that.
};

}  // namespace

std::uint64_t scrambled(std::uint64_t key, std::uint64_t number) { return io::Random{key, number}.next(); }

Permutation::Permutation(std::uint64_t size, std::uint64_t key)
    : size_(size), key_(key), half_bits_(std::max<int>(least_half_bits, (std::bit_width(size) + 1) / 2)) {}

// A Feistel network permutes the numbers of so many bits. It is applied again until the result is in range.
std::uint64_t Permutation::operator()(std::uint64_t number) const {
  const std::uint64_t mask = (std::uint64_t{1} << half_bits_) - 1;
  do {
    std::uint64_t left = number >> half_bits_;
    std::uint64_t right = number & mask;
    for (std::uint64_t round = 0; round < feistel_rounds; ++round)
      left = std::exchange(right, left ^ (scrambled(key_, right * feistel_rounds + round) & mask));
    number = (left << half_bits_) | right;
  } while (number >= size_);
  return number;
}

SharedSequence slice_of(SharedSequence whole, std::uint64_t first, std::uint64_t count) {
  return std::make_shared<Slice>(std::move(whole), first, count);
}

SharedSequence in_blocks(SharedSequence whole, std::uint64_t length, std::uint64_t start, std::uint64_t key) {
  return std::make_shared<Blocks>(std::move(whole), length, start, key);
}

SharedSequence interleaved(std::span<const SharedSequence> parts) {
  if (parts.size() == 1) return parts[0];
  const std::size_t half = parts.size() / 2;
  return std::make_shared<Interleaved>(interleaved(parts.first(half)), interleaved(parts.subspan(half)));
}

SharedSequence repeated(std::function<SharedSequence(std::uint64_t)> sweep, std::uint64_t repeats,
                        std::uint64_t size) {
  return std::make_shared<Repeated>(std::move(sweep), repeats, size);
}

}  // namespace lumi_pack::load
