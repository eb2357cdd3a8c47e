#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes/bytes.hpp"

// The container of every binary table: a magic word, then flat arrays that are compressed one by one.
namespace lumi_pack::dataset {

constexpr std::string_view columns_magic = "LUMIPACK";

class ColumnWriter {
 public:
  ColumnWriter();

  /// A std::vector of numbers, or a std::string.
  template <class Column>
  void operator()(const Column& column) {
    put({reinterpret_cast<const std::uint8_t*>(column.data()), std::span(column).size_bytes()});
  }
  [[nodiscard]] io::Bytes take() { return std::move(out_.bytes()); }

 private:
  void put(io::ByteSpan bytes);

  io::ByteWriter out_;
};

/// Throws DataError, with the bare cause, if the bytes are not such columns.
class ColumnReader {
 public:
  explicit ColumnReader(io::ByteSpan bytes);

  template <class Column>
  void operator()(Column& column) {
    const Frame frame = next_frame();
    column.resize(frame.plain_bytes / sizeof column[0]);
    inflate(frame, {reinterpret_cast<std::uint8_t*>(column.data()), std::span(column).size_bytes()});
  }

  [[nodiscard]] bool at_end() const { return in_.remaining() == 0; }
  /// The size of the next column, which stays unread.
  [[nodiscard]] std::uint64_t next_bytes() const { return io::ByteReader(in_).get<std::uint64_t>(); }
  /// The next `count` columns as they are, for another reader to inflate later. Adds their sizes to
  /// `plain_bytes`.
  [[nodiscard]] io::Bytes set_aside(int count, std::size_t& plain_bytes);

 private:
  struct Frame {
    std::uint64_t plain_bytes;
    io::ByteSpan packed;
  };
  Frame next_frame();
  static void inflate(const Frame& frame, std::span<std::uint8_t> out);

  io::ByteReader in_;
};

/// Runs of varying length, such as names, in two flat arrays.
template <class Values>
struct Runs {
  std::vector<std::uint32_t> ends;
  Values values;

  [[nodiscard]] std::size_t size() const { return ends.size(); }

  [[nodiscard]] std::span<const typename Values::value_type> operator[](std::size_t i) const {
    const std::size_t begin = i == 0 ? 0 : ends[i - 1];
    return {values.data() + begin, ends[i] - begin};
  }

  [[nodiscard]] std::size_t bytes() const {
    return std::span(ends).size_bytes() + std::span(values).size_bytes();
  }

  void add(std::span<const typename Values::value_type> run) {
    if (values.size() + run.size() > UINT32_MAX) {
      throw DataError(
          "the names or labels of one table are past the limit of 4,294,967,295 bytes or numbers");
    }
    values.insert(values.end(), run.begin(), run.end());
    ends.push_back(values.size());
  }

  [[nodiscard]] bool well_formed() const {
    std::uint32_t last = 0;
    for (const std::uint32_t end : ends) {
      if (end < last) return false;
      last = end;
    }
    return last == values.size();
  }
};

struct Strings : Runs<std::string> {
  [[nodiscard]] std::string_view text(std::size_t i) const { return {(*this)[i].data(), (*this)[i].size()}; }
};

}  // namespace lumi_pack::dataset
