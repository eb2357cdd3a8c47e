// Huffman decoding is slow because each symbol waits for the length of the one before, and because no
// processor can predict where a block ends. So up to four independent stretches of data are decoded side by
// side, each in a lane, a look-up from each in turn, and the processor overlaps them. A lane fills a batch of
// 48 blocks and keeps one index into it. That index picks both the next Huffman table and the coefficient's
// place, so passing from block to block needs no branch. Coefficients stay in the order of the file, which
// saves a look-up for each. The race stops only when a look-up finds no symbol: either the symbol is long, or
// the batch is full, since the indexes at its end pick an empty table.
//
// A lane holds its next bits in a word, and refills it after every three symbols. A 1 below those bits moves
// up with them, and so counts how many were taken.

#include "image/jpeg/lanes.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "image/jpeg/seek_table.hpp"

namespace lumi_pack::image {
namespace {

static_assert(3 * Codes::max_quick_length <= peeked_bits);

/// What a lane keeps in registers.
struct Runner {
  explicit Runner(const Lane& lane) : index(lane.index) { refill(lane); }

  void refill(const Lane& lane) {
    word = peek(std::bit_cast<const std::uint8_t*>(lane.bit / 8), lane.bit % 8) | 1;
  }

  /// Stores a symbol of the table at `start`, and moves past it.
  void put(Lane& lane, std::size_t start, const Symbol& symbol) {
    const std::int16_t value = symbol.value(word);
    word = symbol.rest(word);
    std::memcpy(lane.coefficients + index + 1, symbol.leading, sizeof symbol.leading);
    index = (index | start % block_indexes) + symbol.advance;
    lane.coefficients[index] = value;
  }

  void leave(Lane& lane) const {
    lane.bit += std::countr_zero(word);
    lane.index = index;
  }

  std::uint64_t word = 0;
  std::size_t index;
};

/// Returns the lane that found no symbol.
template <int... Each>
int race(Lanes& all) {
  Runner runners[] = {Runner(all.lanes[Each])...};
  int stopped = 0;
  const auto turn = [&](int lane) __attribute__((always_inline)) {
    Runner& runner = runners[lane];
    const std::size_t start = all.tables[runner.index];
    const Symbol& symbol = all.codes.quick(start, runner.word);
    stopped = lane;
    if (symbol.shift == 0) [[unlikely]]
      return false;
    runner.put(all.lanes[lane], start, symbol);
    return true;
  };
  // NOLINTNEXTLINE(misc-redundant-expression): a word lasts for three rounds.
  while ((turn(Each) && ...) && (turn(Each) && ...) && (turn(Each) && ...)) {
    ((all.lanes[Each].bit += std::countr_zero(runners[Each].word)), ...);
    (runners[Each].refill(all.lanes[Each]), ...);
  }
  (runners[Each].leave(all.lanes[Each]), ...);
  return stopped;
}

#ifdef __x86_64__
// The same race in four lanes. It needs all of x86's registers, and a compiler then keeps some lanes in
// memory, which takes a third longer. Two things differ. The first look-up after a refill uses the bits that
// were left, if they are enough, and so need not wait for it. And a value is stored in the next lane's turn:
// a processor that is set to guard against speculation holds up all loads until it knows a store's address.
// Lane n stops by a jump to the label 1n with 0 in `field`, from where the increments make that n.

// clang-format off
#define LUMI_PACK_BITS(n) "shrx %[unused], %[word" #n "], %[place]\n"
#define LUMI_PACK_REFILL(n)                                  \
  "tzcnt %[word" #n "], %[field]\n"                          \
  "cmp $%c[most_taken], %k[field]\n"                         \
  "ja 2" #n "f\n"                                            \
  "add " #n "*%c[lane]+%c[bit](%[all]), %[field]\n" \
  "mov %[field], " #n "*%c[lane]+%c[bit](%[all])\n"          \
  "mov %[field], %[word" #n "]\n"                            \
  "shr $3, %[word" #n "]\n"                                  \
  "and $7, %k[field]\n"                                      \
  "mov (%[word" #n "]), %[word" #n "]\n"                     \
  "bswap %[word" #n "]\n"                                    \
  "shlx %[field], %[word" #n "], %[word" #n "]\n"            \
  "or $1, %[word" #n "]\n"
#define LUMI_PACK_PUT(n, before)                                         \
  "add %c[tables](%[all],%[index" #n "],2), %w[place]\n"                 \
  "movzbl %c[quick]+5(%[all],%[place],8), %k[field]\n" /* shift */       \
  "mov %w[value], " #before "*%c[lane](%[all],%[index" #before "],2)\n"  \
  "shrx %[field], %[word" #n "], %[value]\n"                             \
  "neg %k[field]\n"                                                      \
  "jz 1" #n "f\n"                                                        \
  "shlx %[field], %[word" #n "], %[word" #n "]\n"                        \
  "mov %c[quick](%[all],%[place],8), %k[field]\n" /* leading */          \
  "mov %k[field], " #n "*%c[lane]+2(%[all],%[index" #n "],2)\n"          \
  "or %c[tables](%[all],%[index" #n "],2), %b[index" #n "]\n"            \
  "add %c[quick]+6(%[all],%[place],8), %w[value]\n" /* bias */           \
  "movzbl %c[quick]+4(%[all],%[place],8), %k[field]\n" /* advance */     \
  "add %[field], %[index" #n "]\n"
#define LUMI_PACK_TURN(n, before) LUMI_PACK_BITS(n) LUMI_PACK_PUT(n, before)
#define LUMI_PACK_FIRST_TURN(n, before) LUMI_PACK_BITS(n) LUMI_PACK_REFILL(n) LUMI_PACK_PUT(n, before)
#define LUMI_PACK_ROUND(TURN) TURN(0, 3) TURN(1, 0) TURN(2, 1) TURN(3, 2)
// A lane with too few bits left stops the race, as if its symbol were long.
#define LUMI_PACK_TOO_FEW(n, before) \
  "2" #n ": mov %w[value], " #before "*%c[lane](%[all],%[index" #before "],2)\n xor %k[field], %k[field]\n jmp 1" #n "f\n"
// clang-format on

int race_with_bmi2(Lanes& all) {
  static_assert(offsetof(Symbol, advance) == 4 && offsetof(Symbol, shift) == 5 &&
                offsetof(Symbol, bias) == 6);
  auto& [first, second, third, fourth] = all.lanes;
  Runner a(first), b(second), c(third), d(fourth);
  std::int64_t value = fourth.coefficients[d.index];
  std::uint64_t place = 0;
  std::uint64_t field = 0;
  asm(".p2align 5\n1:" LUMI_PACK_ROUND(LUMI_PACK_TURN) LUMI_PACK_ROUND(LUMI_PACK_TURN)
          LUMI_PACK_ROUND(LUMI_PACK_FIRST_TURN) "jmp 1b\n" LUMI_PACK_ROUND(
              LUMI_PACK_TOO_FEW) "13: inc %k[field]\n12: inc %k[field]\n11: inc %k[field]\n10:"
      : [word0] "+&r"(a.word), [word1] "+&r"(b.word), [word2] "+&r"(c.word), [word3] "+&r"(d.word),
        [index0] "+&r"(a.index), [index1] "+&r"(b.index), [index2] "+&r"(c.index), [index3] "+&r"(d.index),
        [value] "+&r"(value), [place] "=&r"(place), [field] "=&r"(field)
      : [all] "r"(&all), [unused] "r"(std::uint64_t{64 - Codes::quick_bits}),
        [most_taken] "i"(peeked_bits - Codes::quick_bits), [lane] "i"(sizeof(Lane)),
        [bit] "i"(offsetof(Lane, bit)), [tables] "i"(offsetof(Lanes, tables)),
        [quick] "i"(offsetof(Lanes, codes))
      : "memory");
  a.leave(first);
  b.leave(second);
  c.leave(third);
  d.leave(fourth);
  return static_cast<int>(field);
}
#endif

}  // namespace

void Lanes::prepare(const Jpeg& jpeg, std::size_t coded_bytes) {
  if (!codes.load(jpeg, coded_bytes)) SeekTable::mismatch();
  const McuLayout layout(jpeg);
  // From the last index of one block to the last but one of the next.
  constexpr int ends = block_indexes - 63;
  std::uint16_t* next = tables + 63;
  for (int block = 0; block < layout.count; ++block) {
    const int component = layout.blocks[block].component;
    next = std::fill_n(next, ends, Codes::start_of(codes.dc_table(component)));
    next = std::fill_n(next, Codes::pairs_end, Codes::start_of(codes.pair_table(component)));
    next = std::fill_n(next, 63 - Codes::pairs_end, Codes::start_of(codes.ac_table(component)));
  }
  while (next != tables + batch_end) next = std::copy_n(tables + 63, layout.count * block_indexes, next);
  std::fill_n(next, ends, Codes::start_of(Codes::empty_table));
}

int Lanes::fill_a_batch(int count, [[maybe_unused]] bool has_bmi2) {
  constexpr std::array races{race<0>, race<0, 1>, race<0, 1, 2>, race<0, 1, 2, 3>};
  auto run = races[count - 1];
#ifdef __x86_64__
  if (has_bmi2 && count == max_lanes) run = race_with_bmi2;
#endif
  for (;;) {
    const int stopped = run(*this);
    Lane& lane = lanes[stopped];
    if (lane.index >= batch_end) return stopped;
    Runner runner(lane);
    const std::size_t start = tables[lane.index];
    Symbol symbol = codes.quick(start, runner.word);
    if (symbol.shift == 0) symbol = codes.search(static_cast<int>(start / Codes::table_step), runner.word);
    if (symbol.shift == 0) SeekTable::mismatch();
    runner.put(lane, start, symbol);
    runner.leave(lane);
  }
}

}  // namespace lumi_pack::image
